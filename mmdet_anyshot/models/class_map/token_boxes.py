"""Learning and choosing among the boxes that a photo's tokens predict for one class.

Shapes: T tokens, G true boxes, N detections. All lengths are in tokens.
"""

import torch
from mmdet.structures.bbox import bbox_overlaps
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import batched_nms, box_area, box_iou, nms

_MOST_MINED = 30


def box_scores(qualities: Tensor, maps: Tensor) -> Tensor:
    """How well each token's box fits, times how surely the token is of the class."""
    return qualities.sigmoid() * (maps / 2 + 1).sigmoid()


def token_box_losses(
    logits: Tensor, boxes: Tensor, truth: Tensor, closeness: Tensor, trust: Tensor, empty: Tensor
) -> Tensor:
    """The loss of the boxes (T, 4) and that of their quality logits (T,), as a pair.

    Each true box shares its ``trust`` (G,) among the tokens in it, the more to those that are
    central by ``closeness`` (T, G) and already fit. ``empty`` (T,) marks the tokens known to be
    background if they lie in no box.
    """
    on_object = closeness.any(dim=1)
    weights = quality = torch.zeros_like(logits)
    box_loss = boxes.sum() * 0
    if len(truth):
        overlaps = box_iou(boxes.detach(), truth)
        fit = closeness.sqrt() * (overlaps + 0.1).square()
        fit = fit / fit.amax(dim=0).clamp(min=1e-9)
        owner = (fit / box_area(truth).clamp(min=0.1) ** 0.15).argmax(dim=1)  # ties go to the small
        weights = fit.gather(1, owner[:, None])[:, 0]
        weights = (
            weights * (trust / (torch.zeros_like(trust).index_add(0, owner, weights) + 1e-9))[owner]
        )
        giou = bbox_overlaps(boxes[on_object], truth[owner[on_object]], 'giou', is_aligned=True)
        box_loss = 2 * weights[on_object] @ (1 - giou)
        quality = ((overlaps.amax(dim=1) - 0.2) / 0.6).clamp(0, 1) * on_object
    errors = F.binary_cross_entropy_with_logits(logits, quality, reduction='none')
    hard = (on_object | empty) * (logits.detach().sigmoid() - quality).square()
    quality_loss = errors @ (weights + hard / (hard.sum().sqrt() + 1)) / 2
    return torch.stack([box_loss, quality_loss]) / max(len(truth), 1) ** 0.5


def mine_boxes(
    scores: Tensor, boxes: Tensor, known: Tensor, least_share: float
) -> tuple[Tensor, Tensor]:
    """The boxes to believe in a photo that is tagged with the class, and their scores.

    They score at least ``least_share`` of the best, and lie mostly outside better or known ones.
    """
    confident = scores >= least_share * scores.max()
    scores, boxes = scores[confident], boxes[confident]
    kept = nms(boxes, scores, 0.3)[:_MOST_MINED]
    scores, boxes = scores[kept], boxes[kept]
    covered = bbox_overlaps(boxes, torch.cat([known, boxes]), 'iof').tril(len(known) - 1)
    apart = covered.amax(dim=1) < 0.5
    if len(known):
        apart &= bbox_overlaps(known, boxes, 'iof').amax(dim=0) < 0.5
    return boxes[apart], scores[apart]


def settle_boxes(
    boxes: Tensor, scores: Tensor, classes: Tensor, iou_threshold: float, demote: float
) -> tuple[Tensor, Tensor]:
    """The indices that NMS keeps, and their new scores.

    A box that few tokens agree on loses score. So does, by ``demote``, a part of a better box of
    its class, and a box that takes in a better one, which is likely a group.
    """
    kept = batched_nms(boxes, scores, classes, iou_threshold)
    agrees = (box_iou(boxes[kept], boxes) > 0.6) & (classes[kept][:, None] == classes)
    support = agrees.to(scores.dtype) @ scores
    scores, order = (scores[kept] * (support / (support + 1)) ** 0.6).sort(descending=True)
    kept = kept[order]
    boxes, classes = boxes[kept], classes[kept]
    sides = boxes[:, None, 2:].minimum(boxes[:, 2:]) - boxes[:, None, :2].maximum(boxes[:, :2])
    inside = (sides.clamp(min=0).prod(dim=2) / box_area(boxes)[:, None]).square()
    better = (scores * (classes[:, None] == classes)).tril(diagonal=-1)
    part, group = (F.pad(share * better, (0, 1)).amax(dim=1) for share in (inside, inside.T))
    return kept, scores * (1 - demote * part) * (1 - demote * group)
