"""Digests of a config's settings and files, so that only equal runs share results."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size

from mmdet_anyshot.compat.annotations import label_files
from mmdet_anyshot.engine.batch_scaling import scale_to_batch
from mmdet_anyshot.engine.file_digests import file_digest, named_files

type Describe = Callable[[Mapping], dict]  # a config node as it enters a digest

_TRAINING = ('model', 'train_dataloader', 'train_cfg', 'optim_wrapper', 'param_scheduler')
_ALSO_TRAINING = ('auto_scale_lr', 'randomness', 'custom_hooks')
_TESTING = ('model', 'test_dataloader', 'test_evaluator')
_WITHOUT_EFFECT = {
    'num_workers',
    'persistent_workers',
    'pin_memory',
    'val_interval',
    'cache',
    '_scope_',
}
_UNUSED_IN_BASE_TRAINING = {'terms', 'similarity', 'novel_masks'}
# Settings that shipped configs have gained since format 1, to go on training as they did then.
_IMPLIED_IN_FORMAT_1 = (('unboxed_novel', 'background'), ('difficult', 'background'))


def _with_content(node: Mapping, files: Sequence[Path]) -> dict:
    return {**node, 'content': list(map(file_digest, files))} if files else dict(node)


def _with_files(node: Mapping) -> dict:
    return _with_content(node, list(dict.fromkeys([*label_files(node), *named_files(node)])))


def _as_in_format_1(node: Mapping) -> dict:
    stated = dict(item for item in node.items() if item not in _IMPLIED_IN_FORMAT_1)
    return _with_content(stated, label_files(node))


def _settings(node: Any, left_out: set[str], describe: Describe) -> Any:
    if isinstance(node, list | tuple):
        return [_settings(item, left_out, describe) for item in node]
    if not isinstance(node, Mapping):
        return node
    return describe(
        {
            str(key): _settings(value, left_out, dict if key == 'split' else describe)
            for key, value in node.items()
            if key not in left_out
        }
    )


def _digest(settings: Any) -> str:
    text = json.dumps(settings, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _training_digest(cfg: Config, describe: Describe) -> str:
    left_out = _WITHOUT_EFFECT
    if cfg.model.get('stage', 'base') == 'base':
        left_out = left_out | _UNUSED_IN_BASE_TRAINING
    parts = {key: cfg.get(key) for key in _TRAINING + _ALSO_TRAINING}
    settings = _settings(parts, left_out, describe)
    # A proposal head's test settings can serve in training; no others do.
    settings['model']['test_cfg'] = (settings['model'].get('test_cfg') or {}).get('rpn')
    start = cfg.get('load_from')
    return _digest([settings, start and (file_digest(Path(start)) or start), get_world_size()])


def training_digest(cfg: Config, *, scaled: bool = True) -> str:
    """Equal for configs that train the same weights. ``scaled`` is whether to suit the batch."""
    cfg = Config(cfg.to_dict())
    if scaled:
        scale_to_batch(cfg)
    return _training_digest(cfg, _with_files)


def format_1_digest(cfg: Config) -> str:
    """The digest that release 0.3.0 gave this run. Of files, it covers the labels alone."""
    cfg = Config(cfg.to_dict())
    cfg.merge_from_dict(cfg.get('format_1_settings', {}))
    return _training_digest(cfg, _as_in_format_1)


def format_1_finetune_settings(cfg: Config, stage: Config) -> dict:
    """Where release 0.3.0 derived the fine-tuning ``stage`` of ``cfg`` otherwise."""
    assigners = {
        name: dict(assigner=dict(type='PartialLabelAssigner'))
        for name, part in stage.model.train_cfg.items()
        if isinstance(part, Mapping) and part.get('assigner', {}).get('type') == 'MaxIoUAssigner'
    }
    settings: dict = dict(model=dict(train_cfg=assigners))
    if base_batch_size := (cfg.get('auto_scale_lr') or {}).get('base_batch_size'):
        share = stage.train_dataloader.batch_size / cfg.train_dataloader.batch_size
        settings['auto_scale_lr'] = dict(base_batch_size=base_batch_size * share)
    return settings


def testing_digest(cfg: Config) -> str:
    """Equal for configs that score given weights alike."""
    return _digest(_settings({key: cfg.get(key) for key in _TESTING}, _WITHOUT_EFFECT, _with_files))
