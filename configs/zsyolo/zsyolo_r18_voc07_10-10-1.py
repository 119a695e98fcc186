# The paper's head and losses on a trained ResNet-18 and the VOC check, for two processor cores.
_base_ = [
    '../_base_/models/zsyolo_darknet19.py',
    '../_base_/datasets/voc07_check.py',
    '../_base_/zsyolo_tables.py',
    '../_base_/runtime.py',
]

split = 'voc_10-10-1'
side = 288
model = dict(
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], batch_augments=None
    ),
    backbone=dict(
        _delete_=True,
        type='ResNet',
        depth=18,
        out_indices=(2, 3),
        norm_eval=False,
        init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet18.tv_in1k'),
    ),
    neck=dict(in_channels=(256, 512), out_channels=512, passthrough_channels=32),
    bbox_head=dict(
        in_channels=512,
        split=split,
        anchors=[(width * side / 416, height * side / 416) for width, height in _base_.voc_anchors],
        prototypes=_base_.voc_attributes,
        side_task=dict(size=64),
    ),
)
train_pipeline, test_pipeline = _base_.train_pipeline, _base_.test_pipeline
train_pipeline[4].scale = test_pipeline[1].scale = (side, side)
train_dataloader = dict(
    batch_size=16,
    num_workers=1,
    dataset=dict(split=split, dataset=_base_.train_data, pipeline=train_pipeline),
)
val_dataloader = test_dataloader = dict(
    dataset=dict(split=split, dataset=_base_.test_data, pipeline=test_pipeline)
)
auto_scale_lr = dict(base_batch_size=16)  # the paper's rate with a quarter of its batch
train_cfg = dict(max_epochs=12, val_interval=12)
param_scheduler = [
    dict(type='ConstantLR', factor=0.1, end=2),
    dict(type='MultiStepLR', milestones=[9, 11]),
]
default_hooks = dict(checkpoint=dict(by_epoch=True, interval=1))
log_processor = dict(by_epoch=True)
