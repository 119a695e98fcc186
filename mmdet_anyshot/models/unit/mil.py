"""Learning boxes from tags: WSDDN's two streams and OICR's refinement, for one photo.

Shapes: P proposals, C classes. Tags are 1 present, 0 absent, -1 unknown. Column C is background.
"""

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_iou


def mil_scores(class_logits: Tensor, detection_logits: Tensor) -> Tensor:
    """(P, C): a softmax over classes, times a softmax over the photo's proposals."""
    return class_logits.softmax(dim=1) * detection_logits.softmax(dim=0)


def mil_loss(scores: Tensor, tags: Tensor) -> Tensor:
    """Binary cross-entropy of the summed scores, averaged over C. Unknown tags add nothing."""
    photo_scores = scores.sum(dim=0).clamp(1e-6, 1 - 1e-6)
    likelihood = torch.where(tags == 1, photo_scores, 1 - photo_scores)
    return -(likelihood.log() * (tags >= 0)).mean()


def pick_seeds(scores: Tensor, labels: Tensor) -> Tensor:
    """The top proposal of each label in turn. Later labels must take another, if one is left."""
    remaining = scores[:, labels].T.clone()
    seeds = torch.empty_like(labels)
    for turn, row in enumerate(remaining):
        seeds[turn] = row.argmax()
        remaining[:, seeds[turn]] = -1
    return seeds


def refinement_targets(
    boxes: Tensor,
    seed_boxes: Tensor,
    labels: Tensor,
    seed_weights: Tensor,
    *,
    background: int,
    foreground_iou: float,
    background_iou: float,
) -> tuple[Tensor, Tensor]:
    """Each proposal's label and weight, from the seed that it overlaps most."""
    overlap, nearest = box_iou(boxes, seed_boxes).nan_to_num().max(dim=1)
    targets = torch.where(overlap >= foreground_iou, labels[nearest], background)
    return targets, seed_weights[nearest] * (overlap >= background_iou)


def absence_loss(logits: Tensor, tags: Tensor) -> Tensor:
    """(P,): minus the log probability that a proposal is of no class that is tagged absent."""
    absent = F.pad(tags == 0, (0, 1))
    return logits.logsumexp(dim=1) - logits.masked_fill(absent, -torch.inf).logsumexp(dim=1)
