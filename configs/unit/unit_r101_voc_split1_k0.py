_base_ = [
    '../_base_/models/unit_r50_c4.py',
    '../_base_/datasets/voc0712.py',
    '../_base_/runtime.py',
]

split = 'voc_split1'
r101 = dict(depth=101, init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet101.tv_in1k'))
res5 = {**_base_.model.roi_head.shared_head, **r101}
model = dict(
    backbone=r101,
    roi_head=dict(shared_head=res5, weak_shared_head=res5, bbox_head=dict(split=split)),
)
train_dataloader = dict(dataset=dict(split=split, dataset=_base_.train_data, difficult='train'))
val_dataloader = test_dataloader = dict(dataset=dict(split=split, dataset=_base_.test_data))
val_evaluator = test_evaluator = dict(type='SplitVOCMetric')
train_cfg = dict(max_iters=30_000)
param_scheduler = [
    _base_.warm_up,
    dict(type='MultiStepLR', by_epoch=False, milestones=[12_000, 24_000]),
]
finetune = dict(
    base_work_dir='work_dirs/{{fileBasenameNoExtension}}',
    shot_files='data/vocsplit/box_{k}shot_{name}_train.txt',
)
