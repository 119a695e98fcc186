_base_ = ['../_base_/models/unit_dinov2.py', '../_base_/runtime.py']

voc07 = dict(type='VOCDataset', data_root='data/VOCdevkit/', data_prefix=dict(sub_data_root='VOC2007/'))
split = 'voc_split1'
model = dict(roi_head=dict(bbox_head=dict(split=split)))
train_dataloader = dict(
    dataset=dict(split=split, dataset=dict(**voc07, ann_file='VOC2007/ImageSets/Main/train4k.txt'))
)
val_dataloader = dict(
    dataset=dict(split=split, dataset=dict(**voc07, ann_file='VOC2007/ImageSets/Main/val1k.txt'))
)
test_dataloader = val_dataloader
val_evaluator = dict(type='SplitVOCMetric')
test_evaluator = val_evaluator
