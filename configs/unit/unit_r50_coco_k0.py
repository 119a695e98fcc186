_base_ = [
    '../_base_/models/unit_r50_c4.py',
    '../_base_/datasets/coco2017.py',
    '../_base_/runtime.py',
]

split = 'coco_voc_novel'
model = dict(roi_head=dict(bbox_head=dict(split=split)))
train_dataloader = dict(dataset=dict(split=split, dataset=_base_.train_data))
val_dataloader = test_dataloader = dict(dataset=dict(split=split, dataset=_base_.test_data))
val_evaluator = test_evaluator = dict(type='SplitCocoMetric', ann_file=_base_.test_ann_file)
train_cfg = dict(max_iters=270_000)
param_scheduler = [
    _base_.warm_up,
    dict(type='MultiStepLR', by_epoch=False, milestones=[210_000, 250_000]),
]
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
