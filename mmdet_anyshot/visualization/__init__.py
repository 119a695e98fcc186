"""Pictures and reports."""

from mmdet_anyshot.visualization.detections import SplitVisualizer

__all__ = ['SplitVisualizer']
