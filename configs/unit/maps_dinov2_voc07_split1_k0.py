_base_ = [
    '../_base_/models/class_maps_dinov2.py',
    '../_base_/datasets/voc07_check.py',
    '../_base_/runtime.py',
]

split = 'voc_split1'
model = dict(split=split)
train_dataloader = dict(dataset=dict(split=split, dataset=_base_.train_data))
val_dataloader = test_dataloader = dict(dataset=dict(split=split, dataset=_base_.test_data))
val_evaluator = test_evaluator = dict(type='SplitVOCMetric')
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
