# The comparison with DOCK. AlexNet stands in for VGG-CNN-F, which no library has, and
# COCO 2017 for COCO 2015. The rate is that of the paper's other network without batch norm.
_base_ = 'unit_r50_coco_k0.py'

split = 'coco_voc_base'
alexnet = dict(_delete_=True, model_name='torchvision/alexnet')
model = dict(
    backbone=dict(**alexnet, type='LibraryBackbone', layers=[f'features.{i}' for i in range(12)]),
    rpn_head=None,
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(output_size=6), out_channels=256),
        shared_head=dict(
            **alexnet, type='LibraryLayers', layers=[f'classifier.{i}' for i in range(6)]
        ),
        weak_head=dict(num_proposals=5000),
        bbox_head=dict(in_channels=4096, split=split),
    ),
)
train_pipeline = _base_.train_pipeline_with_proposals
test_pipeline = _base_.test_pipeline_with_proposals
train_pipeline[1].num_max_proposals = test_pipeline[1].num_max_proposals = 5000
train_dataloader = dict(
    dataset=dict(
        split=split,
        dataset=dict(proposal_file='proposals/train2017_mcg.pkl'),
        pipeline=train_pipeline,
    )
)
val_dataloader = test_dataloader = dict(
    dataset=dict(
        split=split, dataset=dict(proposal_file='proposals/val2017_mcg.pkl'), pipeline=test_pipeline
    )
)
optim_wrapper = dict(optimizer=dict(lr=0.001))
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
