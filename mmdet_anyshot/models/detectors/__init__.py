"""Detectors, which only wire the other parts."""

from mmdet_anyshot.models.detectors.class_map import ClassMapDetector
from mmdet_anyshot.models.detectors.unit import UniT
from mmdet_anyshot.models.detectors.zero_shot import ZeroShotDetector

__all__ = ['ClassMapDetector', 'UniT', 'ZeroShotDetector']
