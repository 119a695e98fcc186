from helpers import CONFIGS, needs_shared, shared_voc

from mmdet_anyshot.apis import load_config, train


@needs_shared
def test_darknet_overfits_four_real_photos(tmp_path):
    """The paper's network, losses and optimiser, from random weights, on small plain photos."""
    cfg = load_config(CONFIGS / 'zsyolo/zsyolo_darknet19_voc_10-10-1.py', work_dir=tmp_path)
    cfg.test_pipeline[1].scale = (128, 128)
    load, resize, annotations, pack = cfg.test_pipeline
    photos = dict(dataset=[shared_voc('train4k')], indices=4)
    one_batch = dict(batch_size=4, num_workers=0, persistent_workers=False)
    cfg.merge_from_dict(
        {
            'model.backbone.weights': None,
            'model.data_preprocessor.batch_augments': None,
            'model.bbox_head.prototypes': dict(_delete_=True, type='RandomVectors'),
            'model.bbox_head.anchors': [(w * 4 / 13, h * 4 / 13) for w, h in cfg.voc_anchors],
            'train_dataloader': dict(
                one_batch, dataset=dict(photos, pipeline=[load, annotations, resize, pack])
            ),
            'val_dataloader': dict(
                one_batch,
                dataset=dict(
                    photos, pipeline=cfg.test_pipeline, part='test-seen', train_dataset=None
                ),
            ),
            'train_cfg': dict(_delete_=True, type='ResumableIterLoop', max_iters=60),
            'param_scheduler': [dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=10)],
            'default_hooks.checkpoint': dict(by_epoch=False, interval=60, save_optimizer=False),
            'log_processor.by_epoch': False,
        }
    )
    trained = train(cfg)
    trained.checkpoint.unlink()
    assert trained.metrics['zero_shot/seen/AP'] > 90
