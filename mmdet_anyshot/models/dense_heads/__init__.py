"""Heads that predict at every cell of a feature map."""

from mmdet_anyshot.models.dense_heads.quality_proposal_head import QualityProposalHead

__all__ = ['QualityProposalHead']
