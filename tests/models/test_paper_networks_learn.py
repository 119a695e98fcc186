"""The papers' networks, made narrow, learn from random weights and are scored on other scenes."""

from helpers import CONFIGS, NO_VALIDATION, SPLIT, TINY_VECTORS, coco_source
from mmdet.models.backbones.resnet import Bottleneck, ResNet
from mmdet.models.layers import ResLayer

from mmdet_anyshot.apis import evaluate, load_config, train
from mmdet_anyshot.datasets.scenes import THINGS, write_scenes


def on_new_scenes(root, side):
    """Options for 400 scenes to train on, and 120 others to score."""
    options = {'log_level': 'WARNING', 'scale_to_batch': False, **NO_VALIDATION}
    for seed, (part, count) in enumerate((('train', 400), ('test', 120))):
        write_scenes(root, part, count, seed, size=(side, side))
        options[f'{part}_dataloader'] = dict(
            batch_size=8,
            num_workers=0,
            persistent_workers=False,
            dataset=dict(dataset=dict(_delete_=True, **coco_source(root, part))),
        )
    return options


def schedule(steps):
    return [
        dict(type='LinearLR', start_factor=0.01, by_epoch=False, end=20),
        dict(type='CosineAnnealingLR', by_epoch=False, begin=steps // 2, end=steps),
    ]


def narrow_unit(root, patch, steps=700):
    """The mask config on five bottleneck blocks. Two of them are res5."""
    patch.setitem(ResNet.arch_settings, 17, (Bottleneck, (1, 1, 1, 2)))
    patch.setattr(  # the stock res5 has no setting for its width
        'mmdet.models.roi_heads.shared_heads.res_layer._ResLayer',
        lambda block, inputs, width, *args, **kwargs: ResLayer(block, 128, 32, *args, **kwargs),
    )
    untrained, proposals = dict(depth=17, init_cfg=None), dict(nms_pre=100, max_per_img=16)
    options = on_new_scenes(root, 64) | {
        # With no ImageNet weights, the RPN proposes only what is coloured like some base class.
        'split': dict(base=[name for name in THINGS if name != 'sun'], novel=['sun']),
        # It would also learn at once that the colour of an unboxed sun is background.
        'model.unboxed_novel': 'ignore',
        'model.backbone': dict(
            untrained,
            stem_channels=16,
            base_channels=8,
            strides=(1, 2, 1),
            frozen_stages=-1,
            norm_eval=False,
            norm_cfg=dict(requires_grad=True),
        ),
        'model.rpn_head': dict(
            in_channels=128,
            feat_channels=32,
            anchor_generator=dict(scales=[3], ratios=[1.0], strides=[8]),
        ),
        'model.roi_head': dict(
            shared_head=untrained,
            bbox_roi_extractor=dict(
                out_channels=128, featmap_strides=[8], roi_layer=dict(output_size=8)
            ),
            weak_head=dict(num_proposals=8),
            bbox_head=dict(in_channels=128, class_vectors=TINY_VECTORS | dict(size=64)),
            mask_head=dict(in_channels=128, conv_out_channels=32),
        ),
        'model.train_cfg.rpn_proposal': proposals,
        'model.train_cfg.rcnn': dict(mask_size=8, sampler=dict(num=16)),
        'model.test_cfg.rpn': proposals,
        'train_dataloader.batch_size': 6,
        'train_dataloader.sampler': dict(batch_size=6, source_ratio=[1, 2]),
        'train_dataloader.dataset.pipeline.2.scales': [(64, 64)],
        'test_dataloader.dataset.pipeline.1.scale': (64, 64),
        'test_evaluator.ann_file': str(root / 'test.json'),
        'train_cfg.max_iters': steps,
        'optim_wrapper.optimizer': dict(_delete_=True, type='Adam', lr=0.002, fused=True),
        'param_scheduler': schedule(steps),
    }
    return load_config(CONFIGS / 'unit/unit_r50_coco-mask_k0.py', options, root / 'run')


def narrow_zsyolo(root, patch, steps=450, side=128):
    """All 22 convolutions, with the paper's losses and SGD."""
    stages = ((8, 1), (8, 1), (16, 3), (32, 3), (32, 5), (64, 5))
    patch.setattr('mmdet_anyshot.models.backbones.darknet19._STAGES', stages)
    path = CONFIGS / 'zsyolo/zsyolo_darknet19_voc_10-10-1.py'
    paper = load_config(path)
    paper.test_pipeline[1].scale = (side, side)
    load, resize, boxes, pack = paper.test_pipeline
    cells = side / 416
    options = on_new_scenes(root, side) | {
        'split': SPLIT,
        'model.data_preprocessor.batch_augments': None,
        'model.backbone.weights': None,
        'model.neck': dict(in_channels=(32, 64), out_channels=64, passthrough_channels=16),
        'model.bbox_head': dict(
            in_channels=64,
            anchors=[(width * cells, height * cells) for width, height in paper.voc_anchors],
            prototypes=dict(_delete_=True, type='OneHotVectors'),
            side_task=dict(size=5),
        ),
        'train_dataloader.sampler': dict(type='InfiniteSampler'),
        'train_dataloader.dataset.pipeline': [
            load,
            boxes,
            resize,
            dict(type='RandomFlip', prob=0.5),
            pack,
        ],
        'test_dataloader.dataset.pipeline': paper.test_pipeline,
        'test_dataloader.dataset.train_dataset': None,
        'train_cfg': dict(_delete_=True, type='ResumableIterLoop', max_iters=steps),
        'param_scheduler': schedule(steps),
        'optim_wrapper.optimizer.lr': 0.003,
        'test_evaluator': [dict(type='ZeroShotMetric'), dict(type='TrueBoxAccuracy')],
        'default_hooks.checkpoint': dict(by_epoch=False, interval=steps),
        'log_processor.by_epoch': False,
    }
    return load_config(path, options, root / 'run')


def test_unit_learns_a_class_from_tags_and_borrows_its_boxes_and_masks(tmp_path, monkeypatch):
    cfg = narrow_unit(tmp_path, monkeypatch)
    with monkeypatch.context() as patch:  # so that only our short cut through res5 can run
        patch.delattr('mmdet.models.roi_heads.shared_heads.ResLayer.forward')
        checkpoint = train(cfg).checkpoint
    full = evaluate(cfg, checkpoint)
    cfg.model.roi_head.mask_head.novel_masks = 'box'
    filled = evaluate(cfg, checkpoint)
    cfg.model.roi_head.bbox_head.terms = []
    weak = evaluate(cfg, checkpoint)
    assert full['coco/base/bbox_AP50'] > 80 and full['coco/base/segm_AP50'] > 80
    assert full['coco/novel/bbox_AP50'] > 65
    assert full['coco/novel/bbox_AP'] > weak['coco/novel/bbox_AP'] + 5
    assert full['coco/novel/segm_AP'] > filled['coco/novel/segm_AP'] + 10


def test_zsyolo_finds_seen_and_unseen_objects_and_names_the_seen(tmp_path, monkeypatch):
    cfg = narrow_zsyolo(tmp_path, monkeypatch)
    figures = evaluate(cfg, train(cfg).checkpoint)
    assert figures['zero_shot/seen/AP'] > 55 and figures['zero_shot/unseen/AP'] > 50
    assert figures['zero_shot/seen/F'] > 50  # low if poor boxes keep their confidence
    assert figures['true_boxes/base/accuracy'] > 55  # chance is 20
