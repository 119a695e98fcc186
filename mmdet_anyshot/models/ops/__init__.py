"""What two methods share."""

from mmdet_anyshot.models.ops.photo_list import PhotoListPreprocessor
from mmdet_anyshot.models.ops.predictors import CommonPlusClassLinear
from mmdet_anyshot.models.ops.token_extractors import (
    TokenBoxEncoder,
    TokenMaskExtractor,
    TokenMeanExtractor,
)
from mmdet_anyshot.models.ops.token_tower import TokenTower
from mmdet_anyshot.models.ops.transfer_mask_head import SimilarityTransferMaskHead

__all__ = [
    'CommonPlusClassLinear',
    'PhotoListPreprocessor',
    'SimilarityTransferMaskHead',
    'TokenBoxEncoder',
    'TokenMaskExtractor',
    'TokenMeanExtractor',
    'TokenTower',
]
