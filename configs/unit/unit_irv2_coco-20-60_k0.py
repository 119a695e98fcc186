# The comparison with NOTE-RCNN: Inception-ResNet-v2, with the 20 VOC classes as base.
_base_ = 'unit_r50_coco_k0.py'

split = 'coco_voc_base'
inception = dict(_delete_=True, model_name='timm/inception_resnet_v2.tf_in1k')
stem = ['conv2d_1a', 'conv2d_2a', 'conv2d_2b', 'maxpool_3a', 'conv2d_3b', 'conv2d_4a', 'maxpool_5a']
model = dict(
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3),
    backbone=dict(
        **inception,
        type='LibraryBackbone',
        layers=[*stem, 'mixed_5b', 'repeat', 'mixed_6a', 'repeat_1'],
        frozen=len(stem),
    ),
    rpn_head=dict(in_channels=1088),
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(output_size=17), out_channels=1088),
        shared_head=dict(
            **inception,
            type='LibraryLayers',
            layers=['mixed_7a', 'repeat_2', 'block8', 'conv2d_7b'],
        ),
        bbox_head=dict(in_channels=1536, split=split),
    ),
)
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
