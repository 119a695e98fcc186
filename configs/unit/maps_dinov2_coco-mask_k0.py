_base_ = 'maps_dinov2_coco_k0.py'

model = dict(
    mask_head=dict(
        type='MapMaskHead',
        extractor=dict(type='TokenMaskExtractor'),
        head=dict(
            type='SimilarityTransferMaskHead',
            in_channels=12,
            num_convs=3,
            conv_out_channels=32,
            predictor_cfg=dict(type='CommonPlusClassLinear', per_class=1),
        ),
    )
)
train_dataloader = _base_.train_dataloader
train_dataloader.dataset.pipeline[1].with_mask = True
val_evaluator = test_evaluator = dict(metric=['bbox', 'segm'])
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
