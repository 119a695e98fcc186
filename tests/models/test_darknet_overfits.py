import torch
from helpers import CONFIGS, batch_of, needs_shared, shared_voc
from mmdet.registry import DATASETS
from mmengine.evaluator import Evaluator

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.inference import load_model


@needs_shared
def test_darknet_overfits_four_real_photos(tmp_path):
    """The paper's network, losses and optimiser, from random weights, on small plain photos."""
    cfg = load_config(CONFIGS / 'zsyolo/zsyolo_darknet19_voc_10-10-1.py', work_dir=tmp_path)
    cfg.test_pipeline[1].scale = (128, 128)
    load, resize, annotations, pack = cfg.test_pipeline
    photos = dict(dataset=[shared_voc('train4k')])
    every = DATASETS.build({**cfg.train_dataloader.dataset, **photos})
    # On so small a grid, the objects of a crowd would compete for one prediction.
    photos['indices'] = [i for i in range(50) if len(every.get_cat_ids(i)) <= 2][:4]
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
            **dict.fromkeys(('val_dataloader', 'val_cfg', 'val_evaluator')),
            'train_cfg': dict(_delete_=True, type='ResumableIterLoop', max_iters=50),
            'param_scheduler': [dict(type='CosineAnnealingLR', by_epoch=False)],
            'optim_wrapper.optimizer.lr': 3e-4,
            'default_hooks.checkpoint': dict(by_epoch=False, interval=50, save_optimizer=False),
            'log_processor.by_epoch': False,
        }
    )
    checkpoint = train(cfg).checkpoint
    # Running statistics of 64 cells are too rough for a net this deep, so use the batch's own.
    model = load_model(cfg, checkpoint).train()
    checkpoint.unlink()
    batch = batch_of({**cfg.train_dataloader.dataset, 'pipeline': cfg.test_pipeline}, range(4))
    evaluator = Evaluator(cfg.test_evaluator)
    evaluator.dataset_meta = every.metainfo
    with torch.no_grad():
        evaluator.process(model.test_step(batch))
    figures = evaluator.evaluate(4)
    assert figures['zero_shot/seen/AP'] > 90 and figures['zero_shot/seen/AR100'] > 80
