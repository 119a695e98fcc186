# For a GPU: DINOv2-base, with twice the tokens and a wider head. Its cache takes 4.7 MB a photo.
_base_ = 'maps_dinov2_voc07_split1_k0.py'

model = dict(
    backbone=dict(model_name='facebook/dinov2-base'), box_head=dict(channels=96, content=32)
)
train_dataloader, val_dataloader = _base_.train_dataloader, _base_.val_dataloader
train_dataloader.dataset.pipeline[2].tokens = val_dataloader.dataset.pipeline[1].tokens = 1536
train_dataloader.update(batch_size=8, num_workers=4)
test_dataloader = val_dataloader
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
