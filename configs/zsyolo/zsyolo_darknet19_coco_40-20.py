_base_ = 'zsyolo_darknet19_coco_20-20.py'

split = 'coco_40-20'
model = dict(bbox_head=dict(split=split))
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
