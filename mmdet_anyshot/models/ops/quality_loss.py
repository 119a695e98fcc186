"""The losses of a head in which each cell predicts its object's box, and that box's quality.

Shapes: T cells, G true boxes. Heads differ in which cells they favour, and in their targets.
"""

import torch
from mmdet.structures.bbox import bbox_overlaps
from torch import Tensor
from torch.nn import functional as F


def box_loss(
    boxes: Tensor, truth: Tensor, strength: Tensor, owner: Tensor, box_weights: Tensor
) -> tuple[Tensor, Tensor]:
    """The summed GIoU loss of ``boxes`` (T, 4), and each cell's weight in it.

    Each true box shares its weight (G,) among the cells that it is the ``owner`` (T,) of, by their
    ``strength`` (T,). So an object counts once, however few cells it covers.
    """
    totals = torch.zeros_like(box_weights).index_add(0, owner, strength)
    weights, used = strength * (box_weights / (totals + 1e-9))[owner], strength > 0
    giou = bbox_overlaps(boxes[used], truth[owner[used]], 'giou', is_aligned=True)
    return (weights[used] * (1 - giou)).sum(), weights


def quality_loss(logits: Tensor, quality: Tensor, weights: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, quality, weights, reduction='sum')
