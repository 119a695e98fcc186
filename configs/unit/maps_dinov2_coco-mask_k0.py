_base_ = 'maps_dinov2_coco_k0.py'

model = dict(
    mask_head=dict(
        type='MapMaskHead',
        extractor=dict(type='TokenMaskExtractor'),
        head=dict(**_base_.mask_head, in_channels=12),
    )
)
train_dataloader = _base_.train_dataloader
train_dataloader.dataset.pipeline[1].with_mask = True
val_evaluator = test_evaluator = dict(metric=['bbox', 'segm'])
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
