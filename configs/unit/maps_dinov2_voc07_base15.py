# A base for `anyshot fit` that knows nothing of split 1's novel classes, not even their tags.
_base_ = 'maps_dinov2_voc07_split1_k0.py'

base = (
    'aeroplane bicycle boat bottle car cat chair diningtable dog horse person pottedplant sheep '
    'train tvmonitor'
)
split = (base.split(), [])
model = dict(split=split)
train_dataloader = dict(dataset=dict(split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
train_cfg = dict(max_iters=1500)
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
