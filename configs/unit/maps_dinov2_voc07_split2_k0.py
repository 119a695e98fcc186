_base_ = 'maps_dinov2_voc07_split1_k0.py'

split = 'voc_split2'
model = dict(split=split)
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
