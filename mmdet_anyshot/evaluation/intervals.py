"""Summaries of repeated runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy


@dataclass(frozen=True)
class Estimate:
    """A mean and the half-width of its 95% interval, which one run does not have."""

    mean: float
    margin: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> Estimate:
        """Student's t with the sample standard deviation."""
        if len(values) < 2:
            return cls(float(values[0]), None)
        margin = scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)
        return cls(float(np.mean(values)), float(margin))

    def __str__(self) -> str:
        return f'{self.mean:.1f}' + ('' if self.margin is None else f' ± {self.margin:.1f}')
