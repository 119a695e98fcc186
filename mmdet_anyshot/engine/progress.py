"""Showing how far a long job has come."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from tqdm import tqdm

type Listener = Callable[[str, int, int | None], None]  # of a title, what is done and the total

_listener: ContextVar[Listener | None] = ContextVar('listener', default=None)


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


class _Reported(tqdm):
    def __init__(self, listener: Listener, *args: Any, **kwargs: Any) -> None:
        self.listener = listener
        super().__init__(*args, **kwargs)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        self.listener(self.desc, self.n, self.total)
        return False


@contextmanager
def progress_to(listener: Listener) -> Iterator[None]:
    """Within the block, this thread's bars report to ``listener`` and print nothing."""
    with _listener.set(listener):
        yield


def announce(message: str) -> None:
    """A line among the bars."""
    if not _listener.get():
        print(message, file=sys.stderr, flush=True)


def progress(items: Iterable | None, title: str, unit: str = 'photo', **counts: int | None) -> tqdm:
    """A log file gets a line now and then; a terminal, a moving bar."""
    if listener := _listener.get():
        return _Reported(listener, items, desc=title, mininterval=0.2, leave=False, **counts)
    pause = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, desc=title, unit=unit, mininterval=pause, smoothing=0.05, **counts)
