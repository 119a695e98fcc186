"""UniT: Khandelwal, Goyal and Sigal, CVPR 2021."""

from mmdet_anyshot.models.unit import (
    detector,
    grouping_proposal_head,
    oicr_head,
    partial_assigner,
    quality_proposal_head,
    roi_head,
    similarity,
    transfer_bbox_head,
)

__all__ = [
    'detector',
    'grouping_proposal_head',
    'oicr_head',
    'partial_assigner',
    'quality_proposal_head',
    'roi_head',
    'similarity',
    'transfer_bbox_head',
]
