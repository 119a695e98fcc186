# The upper bound: every class has all its boxes. Figures are still reported as base and novel.
_base_ = 'unit_dinov2_coco_k0.py'

split = 'coco_all_base'
model = dict(roi_head=dict(bbox_head=dict(split=split)))
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
val_evaluator = test_evaluator = dict(split='coco_voc_novel')
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
