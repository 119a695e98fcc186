"""Single steps of the papers' models, with untrained heads."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

import torch
from mmdet.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from benchmarks.measuring import timed
from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.config import CONFIGS

_SPLIT = 'voc_all_base'
_ANY_VECTORS = dict(_delete_=True, type='RandomVectors', size=64)
_STOCK_C4 = '.mim/configs/_base_/models/faster-rcnn_r50-caffe-c4.py'


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    def finished() -> None:
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    if torch.cuda.is_available():
        finished()  # kernels load on first use
    return median(timed(finished) for _ in range(repeats))


def _batch(cfg: Config, photos: Sequence[Path], wrapper: str = 'BaseBoxesDataset') -> dict:
    """VOC photos with their labels, at the size of the config's test pipeline."""
    listing, root = Path(cfg.work_dir, 'photos.txt'), str(photos[0].parents[1])
    listing.write_text('\n'.join(photo.stem for photo in photos))
    voc = dict(type='VOCDataset', ann_file=str(listing), data_prefix=dict(sub_data_root=root))
    load, resize, boxes, pack = cfg.test_pipeline
    steps = [load, boxes, resize, pack]
    dataset = DATASETS.build(dict(type=wrapper, dataset=voc, split=_SPLIT, pipeline=steps))
    return pseudo_collate([dataset[index] for index in range(len(dataset))])


def _new_model(cfg: Config) -> Any:
    init_default_scope('mmdet')
    torch.manual_seed(0)
    model = MODELS.build(cfg.model)
    model.init_weights()
    return model.to(get_device())


def _stock_twin(unit: Any, cfg: Config) -> Any:
    """Faster R-CNN C4 with the same ResNet and the same weights, and so the same proposals."""
    stock = Config.fromfile(str(files('mmdet') / _STOCK_C4)).model
    stock.update(backbone=cfg.model.backbone, data_preprocessor=cfg.model.data_preprocessor)
    stock.roi_head.shared_head = cfg.model.roi_head.shared_head
    stock.roi_head.bbox_head.num_classes = len(unit.split.classes)
    model, weights = MODELS.build(stock), unit.state_dict()
    model.load_state_dict({key: weights[key] for key in model.state_dict()})
    return model.to(get_device())


def _step(model: Any, batch: dict) -> None:
    losses = model.train()(**model.data_preprocessor(batch, True), mode='loss')
    model.parse_losses(losses)[0].backward()


def c4(photos: Sequence[Path], stock: bool, scratch: Path) -> dict[str, float]:
    """A step is the forward and the backward pass."""
    options = {'split': _SPLIT, 'model.roi_head.bbox_head.class_vectors': _ANY_VECTORS}
    cfg = load_config(CONFIGS / 'unit/unit_r50_coco_k0.py', options, scratch)
    model = _stock_twin(_new_model(cfg), cfg) if stock else _new_model(cfg)
    with torch.no_grad():
        seconds = {'detect': _seconds(lambda: model.eval().test_step(_batch(cfg, photos)))}
    seconds['boxed step'] = _seconds(lambda: _step(model, _batch(cfg, photos)))
    if not stock:
        seconds['tagged step'] = _seconds(lambda: _step(model, _batch(cfg, photos, 'TagsDataset')))
    return seconds


def zsyolo(photos: Sequence[Path], config: str, scratch: Path) -> dict[str, float]:
    """The loss includes its own backward pass, and decoding includes NMS."""
    options = {'split': _SPLIT, 'model.bbox_head.prototypes': _ANY_VECTORS}
    cfg = load_config(CONFIGS / config, options, scratch)
    cfg.model.backbone.pop('weights', None)
    model = _new_model(cfg)
    batch, head = model.data_preprocessor(_batch(cfg, photos)), model.bbox_head
    truths = [sample.gt_instances for sample in batch['data_samples']]
    metas = [sample.metainfo for sample in batch['data_samples']]

    def network() -> None:
        *maps, _ = head(model.extract_feat(batch['inputs']))
        torch.autograd.backward([output.sum() for output in maps])

    *maps, grids = head(model.extract_feat(batch['inputs']))
    maps = [output.detach().requires_grad_() for output in maps]

    def loss() -> None:
        torch.autograd.backward(list(head.loss_by_feat(*maps, grids, truths, metas).values()))

    jobs = {
        'forward and backward': network,
        'loss': loss,
        'decoding': lambda: head.predict_by_feat(*maps, grids, metas),
    }
    return {name: _seconds(job, repeats=3) for name, job in jobs.items()}
