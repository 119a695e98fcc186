# The semantic confidence on RetinaNet, which the paper proposes but does not run.
_base_ = 'zsyolo_darknet19_voc_10-10-1.py'

model = dict(
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], batch_augments=None
    ),
    backbone=dict(
        _delete_=True,
        type='ResNet',
        depth=50,
        frozen_stages=1,
        init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet50.tv_in1k'),
    ),
    neck=dict(
        type='FPN',
        in_channels=[256, 512, 1024, 2048],
        out_channels=256,
        start_level=1,
        add_extra_convs='on_input',
        num_outs=5,
    ),
    bbox_head=dict(
        _delete_=True,
        type='ZSAnchorHead',
        split=_base_.split,
        prototypes=_base_.voc_attributes,
        side_task=dict(type='PrototypeTask', size=64),
        loss_confidence=dict(type='FocalConfidenceLoss'),
        object_weight=1.0,
        in_channels=256,
        stacked_convs=4,
        anchor_generator=dict(
            type='AnchorGenerator',
            octave_base_scale=4,
            scales_per_octave=3,
            ratios=[0.5, 1.0, 2.0],
            strides=[8, 16, 32, 64, 128],
        ),
    ),
    train_cfg=dict(
        assigner=dict(type='MaxIoUAssigner', pos_iou_thr=0.5, neg_iou_thr=0.4),
        allowed_border=-1,
        pos_weight=-1,
    ),
)
train_cfg = dict(max_epochs=24, val_interval=24)
train_dataloader = dict(batch_size=16)
auto_scale_lr = dict(base_batch_size=16)
optim_wrapper = dict(clip_grad=dict(max_norm=35))
param_scheduler = [
    dict(type='LinearLR', start_factor=0.001, by_epoch=False, end=500),
    dict(type='MultiStepLR', milestones=[16, 22]),
]
