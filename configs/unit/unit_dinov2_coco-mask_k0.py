_base_ = 'unit_dinov2_coco_k0.py'

model = dict(
    roi_head=dict(
        mask_roi_extractor=dict(type='TokenMaskExtractor'),
        mask_head=dict(**_base_.mask_head, in_channels=10),
    ),
    train_cfg=dict(rcnn=dict(mask_size=28)),
    test_cfg=dict(rcnn=dict(mask_thr_binary=0.5)),
)
train_dataloader = _base_.train_dataloader
train_dataloader.dataset.pipeline[1].with_mask = True
val_evaluator = test_evaluator = dict(metric=['bbox', 'segm'])
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
