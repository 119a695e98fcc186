"""Loading configs, and deriving the config of each stage."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device

from mmdet_anyshot.classes import SplitSpec
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.compat.cpu import on_cpu
from mmdet_anyshot.compat.device import has_fast_bf16
from mmdet_anyshot.engine.batch_scaling import FINETUNE_SETTINGS, RATE, scalable_settings
from mmdet_anyshot.engine.run_digest import format_1_finetune_settings
from mmdet_anyshot.errors import AnyShotError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package; a checkout, beside it.
CONFIGS = _PACKAGE / 'configs' if (_PACKAGE / 'configs').is_dir() else _PACKAGE.parent / 'configs'


def _set_split(node: Any, split: SplitSpec) -> None:
    if isinstance(node, dict):
        if 'split' in node:
            node['split'] = copy.deepcopy(split)
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _set_split(child, split)


def load_config(
    path: str | Path, options: Mapping[str, Any] | None = None, work_dir: str | Path | None = None
) -> Config:
    """A config file with dotted ``options`` applied, as by ``--cfg-options``.

    The option ``split`` replaces the split of the model and of all data at once. A path such as
    ``configs/unit/NAME.py`` finds the installed config from any folder. A rate or a number of
    steps among the options is never scaled to the batch.
    """
    if not Path(path).is_file() and (installed := CONFIGS.parent / path).is_file():
        path = installed
    if not Path(path).is_file():
        raise AnyShotError(f'The config {path} does not exist.')
    cfg = Config.fromfile(str(path), format_python_code=False)
    changes = copy.deepcopy(dict(options or {}))  # merging consumes `_delete_`
    if 'split' in changes:
        cfg.split = changes.pop('split')
        _set_split(
            [cfg.model, *(cfg[key] for key in cfg if key.endswith('_dataloader'))], cfg.split
        )
    given = scalable_settings(changes)
    cfg.merge_from_dict(changes)
    if given and 'auto_scale_lr' in cfg:
        cfg.keep_unscaled = sorted({*cfg.get('keep_unscaled', ()), *given})
    cfg.work_dir = str(work_dir or cfg.get('work_dir') or Path('work_dirs', Path(path).stem))
    return cfg


def dataset_configs(cfg: Config) -> list[Any]:
    loaders = (cfg.get(f'{part}_dataloader') for part in ('train', 'val', 'test'))
    return [loader.dataset for loader in loaders if loader]


def use_mixed_precision(cfg: Config) -> None:
    cfg.optim_wrapper.type = 'CpuAmpOptimWrapper' if on_cpu() else 'AmpOptimWrapper'


def use_bfloat16_if_fast(cfg: Config) -> None:
    if has_fast_bf16(torch.device(get_device())):
        use_mixed_precision(cfg)
        if not on_cpu():
            cfg.optim_wrapper.dtype = 'bfloat16'


@dataclass(frozen=True)
class Finetune:
    """A config's ``finetune``. The rest of the config describes the base stage, which is k = 0.

    Attributes:
        shots: k. With 0 there is no second stage.
        seed: Draws the shots, unless ``shot_files`` names the published lists.
        max_iters: By default, ``iters_per_shot`` times k.
        base_batch_size: The photos a step, over all ranks, that its rate and steps are for.
        dataset: The wrapper that draws the shots.
        options: Dotted settings that hold in this stage only.
        optimizer: Values that replace the base stage's.
        base_work_dir: Where configs that differ only in k share their base stage.
        base_checkpoint: A base checkpoint to start from, whatever it was trained with.
    """

    shots: int = 0
    seed: int = 0
    shot_files: str | None = None
    iters_per_shot: int = 50
    max_iters: int | None = None
    batch_size: int | None = None
    base_batch_size: int | None = None
    optimizer: Mapping[str, Any] | None = None
    param_scheduler: list[dict] | None = None
    dataset: str = 'KShotDataset'
    options: Mapping[str, Any] | None = None
    base_work_dir: str | None = None
    base_checkpoint: str | None = None

    @classmethod
    def of(cls, cfg: Config) -> Finetune:
        settings, known = cfg.get('finetune') or {}, [field.name for field in fields(cls)]
        if unknown := sorted(set(settings) - set(known)):
            raise AnyShotError(
                f'finetune has no setting {quoted(unknown)}. It has {quoted(known)}.'
            )
        if not isinstance(shots := settings.get('shots', 0), int) or shots < 0:
            raise AnyShotError(
                f'finetune.shots is {shots!r}; it must be a whole number, 0 or more.'
            )
        return cls(**settings)


def copied(cfg: Config) -> Config:
    return Config(cfg.to_dict(), filename=cfg.filename, format_python_code=False)


def base_stage(cfg: Config) -> Config:
    base = copied(cfg)
    base.finetune = {}
    return base


def finetune_stage(cfg: Config, base_checkpoint: str | Path) -> Config:
    settings, stage = Finetune.of(cfg), base_stage(cfg)
    stage.load_from = str(base_checkpoint)
    stage.model.stage = 'finetune'
    loader = stage.train_dataloader
    loader.dataset.update(
        type=settings.dataset,
        shots=settings.shots,
        shot_seed=settings.seed,
        shot_files=settings.shot_files,
    )
    loader.batch_size = settings.batch_size or loader.batch_size
    loader.sampler, loader.batch_sampler = (
        dict(type='InfiniteSampler'),
        dict(type='AspectRatioBatchSampler'),
    )
    stage.train_cfg.max_iters = settings.max_iters or settings.iters_per_shot * settings.shots
    stage.optim_wrapper.optimizer.update(settings.optimizer or {})
    stage.param_scheduler = settings.param_scheduler
    stage.format_1_settings = format_1_finetune_settings(cfg, stage)
    if base_batch_size := (cfg.get('auto_scale_lr') or {}).get('base_batch_size'):
        stage.auto_scale_lr.base_batch_size = settings.base_batch_size or (
            base_batch_size * loader.batch_size / cfg.train_dataloader.batch_size
        )
        kept = FINETUNE_SETTINGS.keys() & cfg.get('keep_unscaled', ())
        if not (settings.optimizer or {}).get('lr') and RATE in cfg.get('keep_unscaled', ()):
            kept.add('finetune.optimizer.lr')  # it inherits the rate that was given
        stage.keep_unscaled = sorted({FINETUNE_SETTINGS[key] for key in kept})
    stage.merge_from_dict(dict(settings.options or {}))
    return stage
