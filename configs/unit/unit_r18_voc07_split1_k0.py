# The paper's VOC model on the VOC check, at sizes for two processor cores.
_base_ = [
    '../_base_/models/unit_r50_c4.py',
    '../_base_/datasets/voc07_check.py',
    '../_base_/runtime.py',
]

split = 'voc_split1'
r18 = dict(depth=18, init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet18.tv_in1k'))
res5 = {**_base_.model.roi_head.shared_head, **r18}
top_boxes = dict(nms_pre=1000, max_per_img=128)
model = dict(
    backbone=r18,
    rpn_head=dict(in_channels=256, feat_channels=256),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=256, roi_layer=dict(output_size=6)),
        shared_head=res5,
        weak_shared_head=res5,
        weak_head=dict(num_proposals=64),
        bbox_head=dict(in_channels=512, roi_feat_size=3, split=split),
    ),
    train_cfg=dict(rpn_proposal=top_boxes, rcnn=dict(sampler=dict(num=32))),
    test_cfg=dict(rpn=top_boxes),
)
train_pipeline, test_pipeline = _base_.train_pipeline, _base_.test_pipeline
train_pipeline[2].scales = [(448, side) for side in (224, 256, 288)]
test_pipeline[1].scale = (448, 288)
train_dataloader = dict(
    dataset=dict(split=split, dataset=_base_.train_data, difficult='train', pipeline=train_pipeline)
)
val_dataloader = test_dataloader = dict(
    dataset=dict(split=split, dataset=_base_.test_data, pipeline=test_pipeline)
)
val_evaluator = test_evaluator = dict(type='SplitVOCMetric')
# For the paper's 16 photos a step. One process has 4, and so takes four times the steps.
train_cfg = dict(max_iters=3000)
param_scheduler = [
    _base_.warm_up,
    dict(type='MultiStepLR', by_epoch=False, milestones=[2300, 2800]),
]
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
