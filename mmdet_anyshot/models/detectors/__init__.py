"""Detectors, which only wire the other parts."""

from mmdet_anyshot.models.detectors.unit import UniT

__all__ = ['UniT']
