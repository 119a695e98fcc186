# The class-map recipe, less its data and its split.
_base_ = 'frozen_dinov2.py'

model = dict(
    type='ClassMapDetector',
    backbone=dict(layers=(9, 12)),
    map_head=dict(type='ClassMapHead'),
    box_head=dict(type='MapBoxHead'),
    train_cfg=dict(mine_from=0.3, self_train_from=0.7, centre_prior=3, shrunk_share=0.5),
    test_cfg=dict(
        max_classes=12,
        score_thr=0.001,
        iou_threshold=0.6,
        demote_parts=1.0,
        max_per_img=100,
    ),
)
custom_hooks = [dict(type='PrepareTrainingHook')]
train_dataloader = dict(batch_sampler=None, dataset=dict(type='BoxesAndTagsDataset'))
val_dataloader = dict(dataset=dict(type='SplitDataset', test_mode=True))
test_dataloader = val_dataloader

train_cfg = dict(max_iters=5000)
optim_wrapper = dict(
    constructor='FewGroupsConstructor',
    optimizer=dict(
        _delete_=True, type='TimmMuon', lr=0.005, weight_decay=0.05, momentum=0.9, nesterov=True
    ),
    paramwise_cfg=dict(
        groups=dict(
            map_head=dict(lr_mult=2.0, weight_decay=0.0, use_fallback=True),
            project=dict(lr_mult=0.5),
        )
    ),
)
finetune = dict(
    dataset='ShotsAndTagsDataset',
    iters_per_shot=20,
    options={'model.train_cfg.self_train_from': 1},
    optimizer=dict(lr=0.0003),
)
