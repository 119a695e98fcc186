"""Showing how far a long job has come."""

import sys
from collections.abc import Iterable
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from tqdm import tqdm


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
