# UniT's fast recipe, less its data and its split.
_base_ = 'frozen_dinov2.py'

proposals = dict(nms=dict(type='nms', iou_threshold=0.7), max_per_img=48)
model = dict(
    type='UniT',
    rpn_head=dict(
        type='QualityProposalHead', tower=dict(type='TokenTower', in_channels=384, out_channels=64)
    ),
    roi_head=dict(
        type='UniTRoIHead',
        weak_roi_extractor=dict(type='TokenMeanExtractor', in_channels=384),
        weak_head=dict(type='OICRHead', in_channels=384, quality_power=4, absence_weight=1.0),
        bbox_roi_extractor=dict(
            type='TokenBoxEncoder',
            in_channels=384,
            channels=12,
            output_size=9,
            context=1.5,
            hidden=256,
        ),
        bbox_head=dict(
            type='SimilarityTransferBBoxHead',
            in_channels=256,
            with_avg_pool=True,
            class_vectors=dict(type='SentenceVectors'),
            similarity=dict(type='AveragedSimilarity'),
            reg_predictor_cfg=dict(type='CommonPlusClassLinear', per_class=4),
            loss_bbox=dict(type='L1Loss'),
        ),
    ),
    train_cfg=dict(
        rpn=None,
        rpn_proposal=proposals,
        rcnn=dict(
            assigner=dict(
                type='PartialLabelAssigner',
                pos_iou_thr=0.5,
                neg_iou_thr=0.5,
                match_low_quality=False,
                ignore_iof_thr=0.5,
            ),
            sampler=dict(type='RandomSampler', num=32, pos_fraction=0.5, add_gt_as_proposals=True),
            pos_weight=-1,
        ),
    ),
    test_cfg=dict(
        rpn=proposals,
        rcnn=dict(
            score_thr=0.001,
            nms=dict(type='nms', iou_threshold=0.4),
            max_per_img=100,
            quality_power=1,
            demote_parts=1.0,
        ),
    ),
)
train_dataloader = dict(dataset=dict(type='BoxesAndTagsDataset'))
val_dataloader = dict(dataset=dict(type='SplitDataset', test_mode=True))
test_dataloader = val_dataloader

train_cfg = dict(max_iters=2000)
finetune = dict(iters_per_shot=15, optimizer=dict(lr=0.0002))
