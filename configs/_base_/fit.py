# What `anyshot fit` starts from. It fills in the classes, the photos, the base and the steps.
_base_ = ['models/class_maps_dinov2.py', 'runtime.py']

# The photos are stored at their final size.
train_dataloader = dict(
    dataset=dict(
        type='CollectionDataset',
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(type='LoadAnnotations'),
            dict(type='PackDetInputs'),
        ],
    )
)
val_dataloader = val_cfg = test_dataloader = test_cfg = visualizer = None
default_hooks = dict(checkpoint=dict(interval=100))
log_level = 'ERROR'

# Steps are `least`, or `per_photo` for each photo, or `per_class` for each class: the most of these.
fit = dict(
    # Tags alone, less some photos, on which the report's tag accuracy is then measured.
    trial=dict(
        steps=dict(least=200, per_photo=0.3, per_class=10),
        train_cfg=dict(mine_from=1, self_train_from=1),
    ),
    from_tags=dict(
        steps=dict(least=250, per_photo=0.4, per_class=15),
        train_cfg=dict(mine_from=0, self_train_from=1),
    ),
    from_boxes=dict(
        steps=dict(least=500, per_photo=0.75, per_class=30),
        train_cfg=dict(mine_from=0.3, self_train_from=0.5),
    ),
    without_base=dict(
        steps=dict(least=1000, per_photo=0.75, per_class=50),
        train_cfg=dict(mine_from=0.3, self_train_from=0.6),
    ),
)
