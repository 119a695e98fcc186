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

# A head that is already good needs only nudging.
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type='AdamW', lr=0.001, weight_decay=0, foreach=True),
    paramwise_cfg=dict(
        groups=dict(_delete_=True, map_head=dict(lr_mult=10.0), project=dict(lr_mult=0.5))
    ),
)

# A stage takes the most of: `least` steps, `per_photo` for each photo, `per_class` for each class.
# Mined boxes teach only the maps: with few true boxes to hold it, a head that learns from its own
# output shrinks its boxes to nothing.
fit = dict(
    # Tags alone, less some photos, on which the report's tag accuracy is then measured.
    trial=dict(steps=dict(least=150, per_photo=0.3, per_class=10), mine_from=1, centre_prior=3),
    from_tags=dict(steps=dict(least=200, per_photo=0.4, per_class=15), mine_from=0),
    from_boxes=dict(steps=dict(least=300, per_photo=0.75, per_class=30), mine_from=0),
    without_base=dict(
        steps=dict(least=1000, per_photo=0.75, per_class=50), mine_from=0.3, warm_steps=750
    ),
)
