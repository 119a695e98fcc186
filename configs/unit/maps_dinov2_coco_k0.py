_base_ = [
    '../_base_/models/class_maps_dinov2.py',
    '../_base_/datasets/coco2017.py',
    '../_base_/runtime.py',
]

split = 'coco_voc_novel'
model = dict(split=split)
train_dataloader = dict(dataset=dict(split=split, dataset=_base_.train_data))
val_dataloader = test_dataloader = dict(dataset=dict(split=split, dataset=_base_.test_data))
val_evaluator = test_evaluator = dict(type='SplitCocoMetric', ann_file=_base_.test_ann_file)
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
train_cfg = dict(max_iters=700)
