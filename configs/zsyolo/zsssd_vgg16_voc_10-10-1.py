# The semantic confidence on SSD: each level has its own layers and its own count of anchors.
_base_ = 'zsretina_r50-fpn_voc_10-10-1.py'

channels = (512, 1024, 512, 256, 256, 256)
model = dict(
    data_preprocessor=dict(std=[1, 1, 1]),
    backbone=dict(
        _delete_=True,
        type='SSDVGG',
        depth=16,
        init_cfg=dict(type='Pretrained', checkpoint='open-mmlab://vgg16_caffe'),
    ),
    neck=dict(
        _delete_=True,
        type='SSDNeck',
        in_channels=channels[:2],
        out_channels=channels,
        level_strides=(2, 2, 1, 1),
        level_paddings=(1, 1, 0, 0),
    ),
    bbox_head=dict(
        in_channels=channels,
        stacked_convs=0,
        anchor_generator=dict(
            _delete_=True,
            type='SSDAnchorGenerator',
            scale_major=False,
            input_size=300,
            basesize_ratio_range=(0.2, 0.9),
            strides=[8, 16, 32, 64, 100, 300],
            ratios=[[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        ),
    ),
)
train_dataloader, val_dataloader = _base_.train_dataloader, _base_.val_dataloader
train_dataloader.dataset.pipeline[4].scale = val_dataloader.dataset.pipeline[1].scale = (300, 300)
test_dataloader = val_dataloader
