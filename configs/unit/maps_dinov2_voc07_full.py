# The upper bound: every class has all its boxes. Figures are still reported as base and novel.
_base_ = 'maps_dinov2_voc07_split1_k0.py'

split = 'voc_all_base'
model = dict(split=split)
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
val_evaluator = test_evaluator = dict(split='voc_split1')
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
