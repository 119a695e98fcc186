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
teacher = dict(type='OwlTeacher', cache=dict(type='FeatureCache'))

on_boxes = {
    'model.train_cfg.mine_boxed_from': 0.4,
    'optim_wrapper.optimizer.lr': 0.003,
    'optim_wrapper.paramwise_cfg.groups.map_head.lr_mult': 3.3,
}

on_crops = {
    'train_dataloader.dataset.boxed_only': True,
    'train_dataloader.dataset.pipeline.1.with_pixels': True,
}

fit = dict(
    # Boxes at this quantile of size should be `min_side` tokens across, but a patch covers at least
    # `min_patch_pixels` a side. One view takes up to `max_views` times the base's tokens. Tiles
    # take over where `max_untiled` times would not do.
    scale=dict(quantile=0.25, min_side=2.5, min_patch_pixels=5, max_views=3, max_untiled=4.5),
    # Each boxed photo is also seen `per_photo` times in part, up to `max_zoom` times as large or as
    # small, within `views` for them all. A part has about `tokens`.
    zooms=dict(per_photo=8, views=120, max_zoom=1.4, tokens=1000),
    # A class is only partly boxed if its unboxed lookalikes are more than this share of its boxed.
    max_unboxed=0.3,
    # A trial holds back this share of the unboxed photos, but keeps at least so many of each class.
    held_back=0.2,
    min_kept=4,
    # Photos whose tokens are this alike are near-duplicates, and are held back together.
    duplicate_cosine=0.9,
    # From the trials to the saved model, the odds of AP50 grow by `final_odds`. The other classes
    # count for a class's estimate as `prior_photos` of its own, and for its threshold as
    # `prior_boxes`.
    verdict=dict(final_odds=1.3, prior_photos=4, prior_boxes=50, f1_tolerance=0.02),
    # If the trials misname `min_confused` of the objects, they try a classifier of crops. It also
    # learns from the boxes found in about `mined_views` tagged views, and stays if it adds
    # `min_gain` to their AP50.
    lookalikes=dict(min_confused=0.15, mined_views=300, min_mined_score=0.3, min_gain=0.02),
    teaching=dict(
        # It looks at so many views, for the classes that lack enough boxes or boxed photos. Beside
        # more, its idea of where an object ends would only blur the person's.
        views=160,
        enough_photos=5,
        enough_boxes=20,
        # It knows a class if its best guesses meet this share of the boxes, and its scores rank
        # the tags with this AUC or, where tags cannot tell, typically reach `min_score`.
        min_recall=0.25,
        min_auc=0.7,
        min_score=0.02,
        # Of a typical score: the guesses that become boxes, and those that count neither way.
        sure=0.18,
        unsure=0.04,
    ),
    # What `--effort` multiplies the steps, the zooms and the views that the teacher sees by.
    efforts=dict(fast=0.4, normal=1, best=3),
    # A stage takes the most of `min` steps, `per_photo` a photo, `per_class` a class,
    # `per_boxed` a view of a boxed photo and `per_taught` one of a model-labelled photo. Few boxes
    # would only be learned by heart in more.
    stages=dict(
        # With too few boxes to halve: tags alone, less the photos that tag accuracy is measured on.
        trial=dict(
            steps=dict(min=150, per_photo=0.3, per_class=10),
            options={'model.train_cfg.mine_from': 1},
        ),
        # Otherwise two trials, each on one half of the boxes and scored on the other.
        fold=dict(
            steps=dict(min=150, per_photo=0.3, per_class=15, per_boxed=3, max_for_boxes=500),
            options={**on_boxes, 'model.train_cfg.mine_from': 0.6},
        ),
        from_tags=dict(steps=dict(min=200, per_photo=0.4, per_class=15)),
        from_boxes=dict(
            steps=dict(
                min=300, per_photo=0.75, per_class=30, per_boxed=7, max_for_boxes=2000, per_taught=2
            ),
            options=on_boxes,
        ),
        without_base=dict(
            steps=dict(min=1000, per_photo=0.75, per_class=50, per_boxed=7, max_for_boxes=3000),
            options={'model.train_cfg.warm_steps': 750},
        ),
        crops=dict(
            steps=dict(min=100, per_boxed=3, max_for_boxes=800),
            mixed_precision=True,
            options={
                **on_crops,
                'model.stage': 'finetune_crops',
                'train_dataloader.dataset.pipeline.0.with_mask': True,
                'train_dataloader.dataset.pipeline.0.poly2mask': False,
            },
        ),
        classifier=dict(
            steps=dict(min=250, per_class=30),
            options={
                **on_crops,
                'model.stage': 'classifier',
                'train_dataloader.batch_size': 8,
                'optim_wrapper.optimizer.lr': 0.002,
                'optim_wrapper.optimizer.weight_decay': 0.05,
            },
        ),
    ),
)
