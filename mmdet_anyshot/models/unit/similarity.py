"""UniT's S(z): how much a novel class borrows from each base class.

Each module maps ``lingual`` (dot products of class vectors) and ``visual`` (Eq. 7), which
broadcast against each other, to weights that sum to 1 along the last axis, the base classes.
"""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn


def visual_similarity(weak_logits: Tensor, base_labels: Tensor) -> Tensor:
    """Eq. 7. Renormalising a softmax over some columns is the softmax of those columns."""
    return weak_logits[:, base_labels].softmax(dim=1)


@MODELS.register_module()
class ProductSimilarity(nn.Module):
    """The paper's: softmax(lingual * visual)."""

    def forward(self, lingual: Tensor, visual: Tensor) -> Tensor:
        return (lingual * visual).softmax(dim=-1)


@MODELS.register_module()
class AveragedSimilarity(nn.Module):
    """The release's: the normalised mean of softmax(lingual) and visual above a threshold."""

    def __init__(self, visual_threshold: float = 0.02) -> None:
        super().__init__()
        self.visual_threshold = visual_threshold

    def forward(self, lingual: Tensor, visual: Tensor) -> Tensor:
        both = lingual.softmax(dim=-1) + visual * (visual >= self.visual_threshold)
        return both / both.sum(dim=-1, keepdim=True)


@MODELS.register_module()
class LingualSimilarity(nn.Module):
    """Ablation: class names alone."""

    def forward(self, lingual: Tensor, visual: Tensor) -> Tensor:
        return torch.broadcast_tensors(lingual.softmax(dim=-1), visual)[0]


@MODELS.register_module()
class UniformSimilarity(nn.Module):
    """Ablation: the plain mean over base classes."""

    def forward(self, lingual: Tensor, visual: Tensor) -> Tensor:
        return torch.full_like(lingual * visual, 1 / lingual.shape[-1])
