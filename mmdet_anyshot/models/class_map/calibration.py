"""Scores on one scale for all classes."""

from torch import Tensor


def calibrated[T: (Tensor, float)](scores: T, thresholds: T) -> T:
    """Scale the odds, so that a score at its threshold becomes a half.

    One less the threshold undoes that.
    """
    likely, unlikely = scores * (1 - thresholds), (1 - scores) * thresholds
    return likely / (likely + unlikely)
