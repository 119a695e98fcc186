"""Networks, laid out as in MMDetection."""

from mmdet_anyshot.models import backbones, dense_heads, detectors, layers, roi_heads, task_modules
from mmdet_anyshot.models.photo_list import PhotoListPreprocessor

__all__ = [
    'PhotoListPreprocessor',
    'backbones',
    'dense_heads',
    'detectors',
    'layers',
    'roi_heads',
    'task_modules',
]
