"""UniT's second stage."""

from mmdet_anyshot.models.roi_heads.map_mask_head import MapMaskHead
from mmdet_anyshot.models.roi_heads.oicr_head import OICRHead
from mmdet_anyshot.models.roi_heads.token_extractors import (
    TokenBoxEncoder,
    TokenMaskExtractor,
    TokenMeanExtractor,
)
from mmdet_anyshot.models.roi_heads.transfer_bbox_head import SimilarityTransferBBoxHead
from mmdet_anyshot.models.roi_heads.transfer_mask_head import SimilarityTransferMaskHead
from mmdet_anyshot.models.roi_heads.unit_roi_head import UniTRoIHead

__all__ = [
    'MapMaskHead',
    'OICRHead',
    'SimilarityTransferBBoxHead',
    'SimilarityTransferMaskHead',
    'TokenBoxEncoder',
    'TokenMaskExtractor',
    'TokenMeanExtractor',
    'UniTRoIHead',
]
