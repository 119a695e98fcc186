_base_ = 'unit_r101_voc_split1_k0.py'

split = 'voc_split2'
model = dict(roi_head=dict(bbox_head=dict(split=split)))
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
