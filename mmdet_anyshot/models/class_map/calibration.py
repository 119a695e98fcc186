"""Scores on one scale for all classes."""

from torch import Tensor


def calibrated(scores: Tensor, thresholds: Tensor) -> Tensor:
    """Scale the odds, so that a score at its threshold becomes a half."""
    likely, unlikely = scores * (1 - thresholds), (1 - scores) * thresholds
    return likely / (likely + unlikely)
