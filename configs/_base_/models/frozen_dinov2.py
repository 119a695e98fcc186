# The frozen, cached backbone of the fast recipes, and the pipelines that suit it.
model = dict(
    data_preprocessor=dict(type='PhotoListPreprocessor'),
    backbone=dict(
        type='FrozenDINOv2', model_name='facebook/dinov2-small', cache=dict(type='FeatureCache')
    ),
)
# For the configs with masks, which add `in_channels`.
mask_head = dict(
    type='SimilarityTransferMaskHead',
    num_convs=3,
    conv_out_channels=32,
    predictor_cfg=dict(type='CommonPlusClassLinear', per_class=1),
)

# No augmentation: each variant of a photo would cost a backbone pass.
train_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadAnnotations'),
    dict(type='ResizeToTokens', tokens=768),
    dict(type='PackDetInputs'),
]
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='ResizeToTokens', tokens=768),
    dict(type='LoadAnnotations'),
    dict(type='PackDetInputs'),
]
train_dataloader = dict(
    batch_size=4,
    sampler=dict(type='InfiniteSampler'),
    batch_sampler=dict(type='AspectRatioBatchSampler'),
    dataset=dict(pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(pipeline=test_pipeline),
)
test_dataloader = val_dataloader

# An interval past the end validates once, after the last step.
train_cfg = dict(type='ResumableIterLoop', val_interval=10**9)
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=0.002, weight_decay=0.05, foreach=True),
)
# With no `end`, the cosine follows max_iters.
param_scheduler = [
    dict(type='LinearLR', start_factor=0.05, by_epoch=False, end=30),
    dict(type='CosineAnnealingLR', by_epoch=False),
]
