"""Learning and choosing among the boxes that a photo's tokens predict.

Shapes: T tokens, G true boxes, K classes of N candidates each. All lengths are in tokens.
"""

import torch
from mmdet.structures.bbox import bbox_overlaps
from torch import Tensor
from torchvision.ops import box_area, box_iou, nms

from mmdet_anyshot.models.class_map import settings
from mmdet_anyshot.models.ops.parts import nesting
from mmdet_anyshot.models.ops.quality_loss import box_loss, quality_loss


def box_scores(qualities: Tensor, maps: Tensor) -> Tensor:
    """How well each token's box fits, times how surely the token is of the class."""
    return qualities.sigmoid() * (maps / 2 + 1).sigmoid()


def token_box_losses(
    logits: Tensor,
    boxes: Tensor,
    truth: Tensor,
    closeness: Tensor,
    box_weights: Tensor,
    empty: Tensor,
) -> Tensor:
    """The loss of one class's boxes (T, 4) and that of their quality logits (T,), as a pair.

    Each true box shares its weight (G,) among the tokens in it, the more to those that are central
    by ``closeness`` (T, G) and already fit. ``empty`` (T,) marks the tokens known to be background
    if they lie in no box.
    """
    on_object = closeness.any(dim=1)
    weights = quality = torch.zeros_like(logits)
    misfit = boxes.sum() * 0
    if len(truth):
        overlaps, (worst, best) = box_iou(boxes.detach(), truth), settings.QUALITY_IOUS
        fit = closeness.sqrt() * (overlaps + 0.1).square()
        fit = fit / fit.amax(dim=0).clamp(min=1e-9)
        owner = (fit / box_area(truth).clamp(min=0.1) ** settings.SMALL_BOX_PRIORITY).argmax(dim=1)
        strength = fit.gather(1, owner[:, None])[:, 0]
        misfit, weights = box_loss(boxes, truth, strength, owner, box_weights)
        quality = ((overlaps.amax(dim=1) - worst) / (best - worst)).clamp(0, 1) * on_object
    hard = (on_object | empty) * (logits.detach().sigmoid() - quality).square()
    misjudged = quality_loss(logits, quality, weights + hard / (hard.sum().sqrt() + 1))
    return torch.stack([2 * misfit, misjudged / 2]) / max(len(truth), 1) ** 0.5


def mine_boxes(
    scores: Tensor, boxes: Tensor, known: Tensor, min_share: float
) -> tuple[Tensor, Tensor]:
    """The pseudo-labels of a photo that is tagged with the class, and their scores.

    They score at least ``min_share`` of the best, and lie mostly outside better or known boxes.
    """
    confident = scores >= min_share * scores.max()
    scores, boxes = scores[confident], boxes[confident]
    kept = nms(boxes, scores, settings.MINING_NMS_IOU)[: settings.MAX_PSEUDO_LABELS]
    scores, boxes = scores[kept], boxes[kept]
    covered = bbox_overlaps(boxes, torch.cat([known, boxes]), 'iof').tril(len(known) - 1)
    apart = covered.amax(dim=1) < settings.MINING_MAX_COVER
    if len(known):
        apart &= bbox_overlaps(known, boxes, 'iof').amax(dim=0) < settings.MINING_MAX_COVER
    return boxes[apart], scores[apart]


def class_nms(boxes: Tensor, scores: Tensor, labels: Tensor, iou_threshold: float) -> Tensor:
    """Whether each box stays. torchvision's branches on the count, which an export cannot."""
    apart = labels[:, None] * (boxes.amax(dim=(0, 1)) + 1)
    return torch.zeros_like(scores).scatter(0, nms(boxes + apart, scores, iou_threshold), 1) > 0


def refine_scores(
    boxes: Tensor, scores: Tensor, iou_threshold: float, demote: float
) -> tuple[Tensor, Tensor]:
    """Which of the boxes (K, N, 4) NMS keeps, and their new scores, both (K, N).

    A box that few tokens agree on loses score. So does, by ``demote``, a part of a better box of
    its class, and a box that takes in a better one, which is likely a group.
    """
    rows = torch.ones_like(scores).cumsum(dim=0).flatten()
    kept = class_nms(boxes.flatten(0, 1), scores.flatten(), rows, iou_threshold).view_as(scores)
    kept = kept & (box_area(boxes) > 0)
    agrees = bbox_overlaps(boxes, boxes) > settings.AGREEMENT_IOU
    support = (agrees * scores[:, None]).sum(dim=2)
    scores = kept * scores * (support / (support + 1)) ** settings.AGREEMENT_POWER
    better = scores[:, None] * (scores[:, None] > scores[..., None])
    part, group = nesting(boxes, better, settings.NESTING_POWER)
    return kept, scores * (1 - demote * part) * (1 - demote * group)
