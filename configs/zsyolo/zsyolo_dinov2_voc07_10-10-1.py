_base_ = [
    '../_base_/models/frozen_dinov2.py',
    '../_base_/datasets/voc07_check.py',
    '../_base_/zsyolo_tables.py',
    '../_base_/runtime.py',
]

split = 'voc_10-10-1'
model = dict(
    type='ZeroShotDetector',
    backbone=dict(layers=(9, 12)),
    neck=dict(type='TokenTower', in_channels=2 * 384, out_channels=96, dilations=(1, 2, 4), pool=2),
    bbox_head=dict(
        type='ZSYOLOHead',
        in_channels=96,
        stride=28,
        anchors=[(2, 2), (7, 7)],
        span=8,
        loss_bbox=dict(type='GIoULoss'),
        location_weight=10.0,
        object_weight=2.0,
        side_weight=0.1,
        split=split,
        prototypes=_base_.voc_attributes,
        side_task=dict(type='PrototypeTask', size=64),
        background_iou=0.5,
        confidence_target='iou',
    ),
    test_cfg=dict(
        nms_pre=300,
        score_thr=0.005,
        nms=dict(type='nms', iou_threshold=0.4),
        max_per_img=100,
        demote_parts=1.0,
    ),
)
train_dataloader = dict(
    dataset=dict(
        type='ZeroShotDataset',
        part='train',
        difficult='background',
        split=split,
        dataset=_base_.train_data,
    )
)
val_dataloader = test_dataloader = dict(
    dataset=dict(
        type='ZeroShotDataset', part='test', test_mode=True, split=split, dataset=_base_.test_data
    )
)
val_evaluator = test_evaluator = dict(type='ZeroShotMetric')
train_cfg = dict(max_iters=1400)
