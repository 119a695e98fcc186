"""Heads that predict at every cell of a feature map."""

from mmdet_anyshot.models.dense_heads.class_map_head import ClassMapHead
from mmdet_anyshot.models.dense_heads.grouping_proposal_head import GroupingProposalHead
from mmdet_anyshot.models.dense_heads.map_box_head import MapBoxHead
from mmdet_anyshot.models.dense_heads.quality_proposal_head import QualityProposalHead
from mmdet_anyshot.models.dense_heads.zs_anchor_head import ZSAnchorHead
from mmdet_anyshot.models.dense_heads.zsyolo_head import ZSYOLOHead

__all__ = [
    'ClassMapHead',
    'GroupingProposalHead',
    'MapBoxHead',
    'QualityProposalHead',
    'ZSAnchorHead',
    'ZSYOLOHead',
]
