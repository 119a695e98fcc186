# What `anyshot fit` starts from. It fills in the classes, the photos, the base and the steps.
_base_ = ['models/class_maps_dinov2.py', 'runtime.py']

train_dataloader = dict(
    dataset=dict(
        type='CollectionDataset', pipeline=[dict(type='LoadAnnotations'), dict(type='LoadTokens')]
    )
)
val_dataloader = val_cfg = test_dataloader = test_cfg = visualizer = None
default_hooks = dict(checkpoint=dict(interval=100))
log_level = 'ERROR'

optim_wrapper = dict(
    optimizer=dict(_delete_=True, type='AdamW', lr=0.001, weight_decay=0, foreach=True),
    paramwise_cfg=dict(
        groups=dict(_delete_=True, map_head=dict(lr_mult=10.0), project=dict(lr_mult=0.5))
    ),
)

# Pseudo-labels teach only the maps: with few true boxes to hold it, a head that learns from its own
# output shrinks its boxes to nothing.
model = dict(
    train_cfg=dict(mine_from=0, warm_steps=0, self_train_from=1, contrast=1, spare_lookalikes=0.2)
)

tiling = None

fit = dict(
    # Boxes at this quantile of size should be `min_side` tokens across, but a patch covers at least
    # `min_patch_pixels` a side. One view takes up to `max_views` times the base's tokens. Tiles
    # take over where `max_untiled` times would not do.
    scale=dict(quantile=0.25, min_side=2.5, min_patch_pixels=5, max_views=3, max_untiled=4.5),
    # A class is only partly boxed if its unboxed lookalikes are more than this share of its boxed.
    max_unboxed=0.3,
    # The trial holds back this share of the photos, but keeps at least so many of each class.
    held_back=0.2,
    min_kept=4,
    # A stage takes the most of `min` steps, `per_photo` a photo, `per_class` a class, and
    # `per_boxed` a view of a boxed photo. Few boxes would only be learned by heart in more.
    max_steps_for_boxes=3000,
    stages=dict(
        # Tags alone, less some photos, on which the report's tag accuracy is then measured.
        trial=dict(
            steps=dict(min=150, per_photo=0.3, per_class=10),
            options={'model.train_cfg.mine_from': 1},
        ),
        from_tags=dict(steps=dict(min=200, per_photo=0.4, per_class=15)),
        from_boxes=dict(
            steps=dict(min=300, per_photo=0.75, per_class=30, per_boxed=7),
            options={
                'model.train_cfg.mine_boxed_from': 0.4,
                'optim_wrapper.optimizer.lr': 0.003,
                'optim_wrapper.paramwise_cfg.groups.map_head.lr_mult': 3.3,
            },
        ),
        without_base=dict(
            steps=dict(min=1000, per_photo=0.75, per_class=50, per_boxed=7),
            options={'model.train_cfg.warm_steps': 750},
        ),
    ),
)
