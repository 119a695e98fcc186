# ZS-YOLO as the paper has it, less its data, its split, its anchors and its prototypes.
model = dict(
    type='ZeroShotDetector',
    data_preprocessor=dict(
        type='DetDataPreprocessor',
        mean=[0, 0, 0],
        std=[255, 255, 255],
        bgr_to_rgb=True,
        batch_augments=[
            dict(type='BatchSyncRandomResize', random_size_range=(320, 608), size_divisor=32)
        ],
    ),
    backbone=dict(type='Darknet19', weights='data/darknet/darknet19_448.conv.23'),
    neck=dict(type='PassthroughNeck'),
    bbox_head=dict(type='ZSYOLOHead', in_channels=1024, side_task=dict(type='PrototypeTask')),
    test_cfg=dict(
        nms_pre=1000, score_thr=0.005, nms=dict(type='nms', iou_threshold=0.45), max_per_img=100
    ),
)

# Darknet's augmentation from stock steps: sides move in or out by up to about 0.3, hue by 0.1 of
# the circle, and saturation and exposure by a factor of 1.5. PhotoMetricDistortion would also
# shuffle the colour channels of every other photo.
resize = dict(type='Resize', scale=(416, 416), keep_ratio=False)
train_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadAnnotations'),
    dict(type='Expand', mean=(127, 127, 127), ratio_range=(1, 1.3)),
    dict(
        type='RandomCrop',
        crop_type='relative_range',
        crop_size=(0.7, 0.7),
        allow_negative_crop=True,
    ),
    resize,
    dict(type='YOLOXHSVRandomAug', hue_delta=18, saturation_delta=0, value_delta=0),
    dict(type='Color', min_mag=1 / 1.5, max_mag=1.5),
    dict(type='Brightness', min_mag=1 / 1.5, max_mag=1.5),
    dict(type='RandomFlip', prob=0.5),  # last, as the hue step cannot write to a flipped view
    dict(type='PackDetInputs'),
]
test_pipeline = [
    dict(type='LoadImageFromFile'),
    resize,
    dict(type='LoadAnnotations'),
    dict(type='PackDetInputs'),
]
train_dataloader = dict(
    batch_size=64,
    num_workers=8,
    persistent_workers=True,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(
        type='ZeroShotDataset', part='train', difficult='background', pipeline=train_pipeline
    ),
)
val_dataloader = test_dataloader = dict(
    batch_size=8,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(type='ZeroShotDataset', part='test', test_mode=True, pipeline=test_pipeline),
)
val_evaluator = test_evaluator = dict(type='ZeroShotMetric')
auto_scale_lr = dict(enable=False, base_batch_size=64)

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=420, val_interval=420)
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.001, momentum=0.9, weight_decay=5e-4))
param_scheduler = [
    dict(type='ConstantLR', factor=0.1, end=6),
    dict(type='MultiStepLR', milestones=[200, 310]),
]
