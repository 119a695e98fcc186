"""Metrics."""

from mmdet_anyshot.evaluation.coco_metric import SplitCocoMetric
from mmdet_anyshot.evaluation.voc_metric import SplitVOCMetric

__all__ = ['SplitCocoMetric', 'SplitVOCMetric']
