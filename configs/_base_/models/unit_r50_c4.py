# UniT as the paper has it, less its data, its split and its schedule.
_base_ = 'mmdet::_base_/models/faster-rcnn_r50-caffe-c4.py'

# torchvision's ImageNet weights: they take RGB, standardised, and stride in the 3x3 convolution.
imagenet = dict(
    style='pytorch', init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet50.tv_in1k')
)
model = dict(
    type='UniT',
    unboxed_novel='background',  # as in the paper's release
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], bgr_to_rgb=True
    ),
    backbone=imagenet,
    roi_head=dict(
        type='UniTRoIHead',
        shared_head=imagenet,
        weak_head=dict(type='OICRHead'),
        bbox_head=dict(
            type='SimilarityTransferBBoxHead',
            num_classes=None,
            class_vectors=dict(type='WordVectors', source='glove-wiki-gigaword-300'),
            similarity=dict(type='ProductSimilarity'),
        ),
    ),
    # Anchors and proposals in crowds are neither objects nor background.
    train_cfg=dict(
        rpn=dict(assigner=dict(ignore_iof_thr=0.5)), rcnn=dict(assigner=dict(ignore_iof_thr=0.5))
    ),
)

train_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadAnnotations'),
    dict(
        type='RandomChoiceResize',
        scales=[(1333, side) for side in range(480, 801, 32)],
        keep_ratio=True,
    ),
    dict(type='RandomFlip', prob=0.5),
    dict(type='PackDetInputs'),
]
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='Resize', scale=(1333, 800), keep_ratio=True),
    dict(type='LoadAnnotations'),
    dict(type='PackDetInputs'),
]
# For configs whose proposals come from a file, which `ProposalBroadcaster` resizes with the photo.
proposals = dict(type='LoadProposals')
train_pipeline_with_proposals = [
    train_pipeline[0],
    proposals,
    train_pipeline[1],
    dict(type='ProposalBroadcaster', transforms=train_pipeline[2:4]),
    train_pipeline[4],
]
test_pipeline_with_proposals = [
    test_pipeline[0],
    proposals,
    dict(type='ProposalBroadcaster', transforms=test_pipeline[1:2]),
    *test_pipeline[2:],
]
# Two boxed and two tagged photos on each of four GPUs.
train_dataloader = dict(
    batch_size=4,
    num_workers=2,
    sampler=dict(type='MultiSourceSampler', batch_size=4, source_ratio=[1, 1]),
    dataset=dict(type='TwoStreamDataset', pipeline=train_pipeline),
)
val_dataloader = test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(type='SplitDataset', test_mode=True, pipeline=test_pipeline),
)
auto_scale_lr = dict(enable=False, base_batch_size=16)

# An interval past the end validates once, after the last step.
train_cfg = dict(type='ResumableIterLoop', val_interval=10**9)
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.02, momentum=0.9, weight_decay=1e-4))
warm_up = dict(type='LinearLR', start_factor=0.001, by_epoch=False, end=100)
finetune = dict(iters_per_shot=50, batch_size=2, base_batch_size=8, optimizer=dict(lr=0.001))
