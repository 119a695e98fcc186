"""Equations as pure functions, and small layers."""

from mmdet_anyshot.models.layers.predictors import CommonPlusClassLinear
from mmdet_anyshot.models.layers.similarity import (
    AveragedSimilarity,
    LingualSimilarity,
    ProductSimilarity,
    UniformSimilarity,
)
from mmdet_anyshot.models.layers.token_tower import TokenTower

__all__ = [
    'AveragedSimilarity',
    'CommonPlusClassLinear',
    'LingualSimilarity',
    'ProductSimilarity',
    'TokenTower',
    'UniformSimilarity',
]
