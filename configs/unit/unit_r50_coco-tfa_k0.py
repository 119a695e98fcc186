# The few-shot literature's own partition of COCO 2014, and its published shots.
_base_ = 'unit_r50_coco_k0.py'

photos = dict(data_root='data/', data_prefix=dict(img='coco/trainval2014/'))
train_dataloader = dict(
    dataset=dict(dataset=dict(**photos, ann_file='cocosplit/datasplit/trainvalno5k.json'))
)
val_dataloader = test_dataloader = dict(
    dataset=dict(dataset=dict(**photos, ann_file='cocosplit/datasplit/5k.json'))
)
val_evaluator = test_evaluator = dict(ann_file='data/cocosplit/datasplit/5k.json')
finetune = dict(
    base_work_dir='work_dirs/{{fileBasenameNoExtension}}',
    shot_files='data/cocosplit/full_box_{k}shot_{name}_trainval.json',
)
