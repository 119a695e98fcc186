"""Metrics."""

from mmdet_anyshot.evaluation.coco_metric import SplitCocoMetric
from mmdet_anyshot.evaluation.naming_metric import TrueBoxAccuracy
from mmdet_anyshot.evaluation.voc_metric import SplitVOCMetric
from mmdet_anyshot.evaluation.zero_shot_metric import ZeroShotMetric

__all__ = ['SplitCocoMetric', 'SplitVOCMetric', 'TrueBoxAccuracy', 'ZeroShotMetric']
