# Drawn scenes, which tools/demo.py writes.
_base_ = ['../_base_/models/unit_dinov2.py', '../_base_/runtime.py']

split = dict(base=['ball', 'box', 'tree', 'sun', 'egg'], novel=['star', 'kite'])
root = 'work_dirs/demo/scenes/'
train_data, test_data = (
    dict(type='CocoDataset', data_root=root, ann_file=f'{part}.json', data_prefix=dict(img=part))
    for part in ('train', 'test')
)
model = dict(roi_head=dict(bbox_head=dict(split=split)))
train_dataloader, val_dataloader = _base_.train_dataloader, _base_.val_dataloader
train_dataloader.dataset.update(split=split, dataset=train_data)
val_dataloader.dataset.update(split=split, dataset=test_data)
train_dataloader.dataset.pipeline[2].tokens = val_dataloader.dataset.pipeline[1].tokens = 256
test_dataloader = val_dataloader
val_evaluator = test_evaluator = dict(type='SplitCocoMetric', ann_file=f'{root}test.json')
train_cfg = dict(max_iters=600)
work_dir = 'work_dirs/demo'
