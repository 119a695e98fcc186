"""Telling the user, as training starts, what they are in for."""

import logging
import time
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

_ENOUGH_STEPS, _ENOUGH_SECONDS = 20, 10
_HOUR = 3600


def in_words(seconds: float) -> str:
    units = (('days', 24 * _HOUR), ('hours', _HOUR), ('minutes', 60))
    name, length = next((unit for unit in units if seconds >= 2 * unit[1]), ('seconds', 1))
    return f'{seconds / length:,.0f} {name}'


class ForecastHook(Hook):
    """Logs ``notice`` before the first step, and the time to expect after a few."""

    def __init__(self, notice: str | None = None) -> None:
        self.notice = notice
        self._first_step: tuple[int, float] | None = None  # which is slow, and so is not timed
        self._has_forecast = False

    def before_train(self, runner: Runner) -> None:
        if self.notice:
            runner.logger.warning(self.notice)

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        done, now = runner.iter + 1, time.perf_counter()
        self._first_step = self._first_step or (done, now)
        steps, seconds = done - self._first_step[0], now - self._first_step[1]
        left = runner.max_iters - done
        is_due = steps >= _ENOUGH_STEPS or seconds >= _ENOUGH_SECONDS or not left
        if steps and is_due and not self._has_forecast:
            self._has_forecast, pace = True, seconds / steps
            runner.logger.log(
                logging.WARNING if left * pace > _HOUR else logging.INFO,
                f'Expected time: about {in_words(runner.max_iters * pace)} for all '
                f'{runner.max_iters:,} steps, at {pace:.2f} s a step. '
                f'{in_words(left * pace)} to go.',
            )
