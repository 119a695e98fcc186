_base_ = 'zsyolo_darknet19_voc_10-10-1.py'

split = 'voc_15-5'
model = dict(bbox_head=dict(split=split))
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
