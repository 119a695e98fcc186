"""UniT: Khandelwal, Goyal and Sigal, CVPR 2021."""

from mmdet_anyshot.models.unit.detector import UniT
from mmdet_anyshot.models.unit.grouping_proposal_head import GroupingProposalHead
from mmdet_anyshot.models.unit.oicr_head import OICRHead
from mmdet_anyshot.models.unit.partial_assigner import PartialLabelAssigner
from mmdet_anyshot.models.unit.quality_proposal_head import QualityProposalHead
from mmdet_anyshot.models.unit.roi_head import UniTRoIHead
from mmdet_anyshot.models.unit.similarity import (
    AveragedSimilarity,
    LingualSimilarity,
    ProductSimilarity,
    UniformSimilarity,
)
from mmdet_anyshot.models.unit.transfer_bbox_head import SimilarityTransferBBoxHead

__all__ = [
    'AveragedSimilarity',
    'GroupingProposalHead',
    'LingualSimilarity',
    'OICRHead',
    'PartialLabelAssigner',
    'ProductSimilarity',
    'QualityProposalHead',
    'SimilarityTransferBBoxHead',
    'UniT',
    'UniTRoIHead',
    'UniformSimilarity',
]
