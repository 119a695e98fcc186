"""Learning a class's map, a logit for each token, from tags and from boxes.

Shapes: T tokens, C classes, G boxes, D channels.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from mmdet_anyshot.models.class_map.settings import MIN_AREA, OBJECT_SHARES


def photo_logits(maps: Tensor) -> Tensor:
    """(C, T) -> (C,): the mean of the top tokens, averaged over objects of four sizes."""
    tokens = maps.shape[1]
    top = maps.topk(tokens // 6 + 1, dim=1).values
    ranks = torch.arange(top.shape[1], device=maps.device)[:, None]
    counted = (ranks < maps.new_tensor(OBJECT_SHARES) * tokens).to(maps.dtype)
    return top @ (counted / counted.sum(dim=0)).mean(dim=1)


def tag_loss(logits: Tensor, tags: Tensor) -> Tensor:
    """Binary cross-entropy, summed over the classes whose tag is known."""
    known = (tags >= 0).to(logits.dtype)
    return F.binary_cross_entropy_with_logits(logits, tags * known, known, reduction='sum')


def box_map_loss(logits: Tensor, closeness: Tensor, *, exhaustive: bool) -> Tensor:
    """One class's map (T,) should be high in the middle of its boxes, and low outside them.

    ``closeness`` (T, G) is each token's centrality in each box. Unless the boxes are
    ``exhaustive``, the outside may hold more objects, so all of it weighs no more than the inside.
    """
    inside = (closeness / closeness.sum(dim=0).clamp(min=1e-6)).mean(dim=1)
    outside = ~closeness.any(dim=1)
    area = (~outside).sum() + MIN_AREA if exhaustive else outside.sum() + 1
    return inside @ F.softplus(-logits) + (F.softplus(logits) * outside).sum() / area


def everyday_logits(weight: Tensor, bias: Tensor, variances: Tensor) -> Tensor:
    """(C,): each class's logit two standard deviations above its mean on everyday tokens.

    ``weight`` (C, D) is along the principal axes, whose ``variances`` are (D,).
    """
    return bias + 2 * (weight.square() @ variances + 1e-6).sqrt()
