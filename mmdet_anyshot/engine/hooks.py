"""Hooks."""

import sys
from collections.abc import Iterable
from typing import Any

from mmdet.registry import HOOKS
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from tqdm import tqdm

_SAMPLED_PHOTOS = 128


@HOOKS.register_module()
class PrepareTrainingHook(Hook):
    """Shows a ``ClassMapDetector`` an even sample of the training photos before the first step."""

    def before_train(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        dataset = runner.train_dataloader.dataset
        chosen = range(0, len(dataset), max(1, len(dataset) // _SAMPLED_PHOTOS))
        model.prepare_training(dataset[index]['inputs'].flip(0) for index in chosen)
        for measure in model.statistics.buffers():  # axes may differ in sign between processors
            broadcast(measure)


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
