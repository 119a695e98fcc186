"""ZS-YOLO: Zhu, Wang and Saligrama, IEEE TCSVT 2020."""

from mmdet_anyshot.models.zsyolo.anchor_head import ZSAnchorHead
from mmdet_anyshot.models.zsyolo.branches import (
    ClassTask,
    FocalConfidenceLoss,
    PrototypeTask,
    SquaredConfidenceLoss,
)
from mmdet_anyshot.models.zsyolo.detector import ZeroShotDetector
from mmdet_anyshot.models.zsyolo.yolo_head import ZSYOLOHead

__all__ = [
    'ClassTask',
    'FocalConfidenceLoss',
    'PrototypeTask',
    'SquaredConfidenceLoss',
    'ZSAnchorHead',
    'ZSYOLOHead',
    'ZeroShotDetector',
]
