"""The linear scaling rule (Goyal et al., 2017): a config's rate and steps, for another batch."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size
from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader, Runner

RATE, STEPS = 'optim_wrapper.optimizer.lr', 'train_cfg.max_iters'
_SCHEDULE = 'param_scheduler'
_COUNTS_OF_STEPS = ('begin', 'end', 'milestones', 'step_size', 'T_max', 'total_steps', 'periods')
# For the options of `finetune` that set one of the above, which one.
FINETUNE_SETTINGS = {
    'finetune.optimizer.lr': RATE,
    'finetune.max_iters': STEPS,
    'finetune.iters_per_shot': STEPS,
    'finetune.param_scheduler': _SCHEDULE,
}


def _dotted_keys(options: Mapping[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        yield key
        if isinstance(value, Mapping):
            yield from (f'{key}.{inner}' for inner in _dotted_keys(value))


def scalable_settings(options: Mapping[str, Any]) -> list[str]:
    """Those of the settings that scaling changes which ``options`` give a value."""
    keys = [f'{key}.' for key in _dotted_keys(options)]
    return [
        setting
        for setting in (RATE, STEPS, _SCHEDULE, *FINETUNE_SETTINGS)
        if any(key.startswith(f'{setting}.') for key in keys)
    ]


def _stretched(steps: Any, factor: float) -> Any:
    if isinstance(steps, list | tuple):
        return [_stretched(count, factor) for count in steps]
    return steps and max(1, round(steps * factor))


def _stretch_schedule(cfg: Config, factor: float) -> None:
    schedulers = cfg.get(_SCHEDULE) or []
    for scheduler in [schedulers] if isinstance(schedulers, dict) else schedulers:
        if not scheduler.get('by_epoch', True):
            for key in scheduler.keys() & _COUNTS_OF_STEPS:
                scheduler[key] = _stretched(scheduler[key], factor)
            if 'end' in scheduler:
                scheduler['end'] = max(scheduler['end'], scheduler.get('begin', 0) + 1)


def scale_to_batch(cfg: Config) -> str | None:
    """Change ``cfg`` to suit its real batch, and say how. Doing so again changes nothing.

    Left alone are settings in ``cfg.keep_unscaled``, and configs that state no base batch, have
    ``scale_to_batch=False``, or have MMEngine scale the rate alone.
    """
    stated = cfg.get('auto_scale_lr') or {}
    base = stated.get('base_batch_size')
    if not base or stated.get('enable') or not cfg.get('scale_to_batch', True):
        return None
    # Accumulating gradients enlarges the batch of an update, but not that of a step.
    real = cfg.train_dataloader.get('batch_size', 1) * get_world_size()
    if real == base:
        return None
    share = real * cfg.optim_wrapper.get('accumulative_counts', 1) / base
    kept, optimizer, loop = cfg.get('keep_unscaled', ()), cfg.optim_wrapper.optimizer, cfg.train_cfg
    stated['base_batch_size'] = real
    if RATE in kept:
        rate = f'stays {optimizer.lr:g}, as given'
    else:
        rate = f'is {optimizer.lr * share:g} in place of {optimizer.lr:g}'
        optimizer.lr *= share
    if 'max_iters' not in loop:
        length = 'the epochs stay as they are'
    elif STEPS in kept:
        length = f'the steps stay {loop.max_iters:,}, as given'
    else:
        written = loop.max_iters
        for key in loop.keys() & {'max_iters', 'val_interval', 'val_begin'}:
            loop[key] = _stretched(loop[key], base / real)
        length = f'there are {loop.max_iters:,} steps in place of {written:,}'
    if STEPS not in kept and _SCHEDULE not in kept:
        _stretch_schedule(cfg, base / real)
    return (
        f'The config is for {base:g} photos a step, and this run has {real}. So the learning rate '
        f'{rate}, and {length}. --no-scale-to-batch turns this off.'
    )


class MarkScaledHook(Hook):
    """Notes in each checkpoint that its run went through ``scale_to_batch``."""

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint['meta']['scaled_to_batch'] = True


def began_scaled(checkpoint: str | Path) -> bool:
    """Resuming brings back a run's own rate and milestones, so its steps must suit those."""
    stored = CheckpointLoader.load_checkpoint(str(checkpoint), 'cpu', logger='silent')
    return stored.get('meta', {}).get('scaled_to_batch', False)
