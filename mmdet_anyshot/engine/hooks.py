"""Hooks."""

import sys
from collections.abc import Iterable
from typing import Any

from mmdet.registry import HOOKS
from mmengine.dataset import pseudo_collate
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from tqdm import tqdm

_SAMPLED_PHOTOS = 128


@HOOKS.register_module()
class PrepareTrainingHook(Hook):
    """Shows a ``ClassMapDetector`` an even sample of the photos, and then tells it each step."""

    def before_train(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        dataset = runner.train_dataloader.dataset
        chosen = range(0, len(dataset), max(1, len(dataset) // _SAMPLED_PHOTOS))
        batches = (model.data_preprocessor(pseudo_collate([dataset[index]])) for index in chosen)
        model.prepare_training(batch['inputs'][0] for batch in batches)
        for measure in model.statistics.buffers():  # axes may differ in sign between processors
            broadcast(measure)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        for sample in data_batch['data_samples']:
            sample.set_metainfo(dict(step=runner.iter, max_steps=runner.max_iters))


@HOOKS.register_module()
class ProgressHook(Hook):
    """A bar with the time left, in place of the log."""

    def __init__(self, title: str) -> None:
        self.title = title

    def before_train(self, runner: Runner) -> None:
        self.bar = progress(None, self.title, 'step', total=runner.max_iters, initial=runner.iter)

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self.bar.update()

    def after_train(self, runner: Runner) -> None:
        self.bar.close()


def progress(items: Iterable | None, title: str, unit: str = 'photo', **counts: int | None) -> tqdm:
    """A log file gets a line now and then; a terminal, a moving bar."""
    pause = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, desc=title, unit=unit, mininterval=pause, smoothing=0.05, **counts)
