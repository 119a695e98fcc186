"""Equations as pure functions, and small layers."""

from mmdet_anyshot.models.layers.predictors import CommonPlusClassLinear
from mmdet_anyshot.models.layers.similarity import (
    AveragedSimilarity,
    LingualSimilarity,
    ProductSimilarity,
    UniformSimilarity,
)
from mmdet_anyshot.models.layers.token_tower import TokenTower
from mmdet_anyshot.models.layers.zero_shot import (
    ClassTask,
    FocalConfidenceLoss,
    PrototypeTask,
    SquaredConfidenceLoss,
)

__all__ = [
    'AveragedSimilarity',
    'ClassTask',
    'CommonPlusClassLinear',
    'FocalConfidenceLoss',
    'LingualSimilarity',
    'ProductSimilarity',
    'PrototypeTask',
    'SquaredConfidenceLoss',
    'TokenTower',
    'UniformSimilarity',
]
