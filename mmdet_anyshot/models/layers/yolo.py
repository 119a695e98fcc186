"""YOLOv2's boxes, and which of them answers for an object.

Shapes: B photos, K = H x W x A predictions a photo, G true boxes of all photos. A prior is
(cell left, cell top, anchor width, anchor height) in pixels.
"""

import torch
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy, bbox_overlaps, bbox_xyxy_to_cxcywh
from torch import Tensor

_LARGEST_LOG_SIZE = 8.0


def yolo_priors(height: int, width: int, anchors: Tensor, stride: int) -> Tensor:
    """(K, 4), given (A, 2) anchor sizes in cells."""
    sides = (torch.arange(side, device=anchors.device) for side in (height, width))
    corners = torch.cartesian_prod(*sides).flip(1).repeat_interleave(len(anchors), dim=0)
    return stride * torch.cat([corners, anchors.repeat(height * width, 1)], dim=1)


def decode(offsets: Tensor, priors: Tensor, stride: int) -> Tensor:
    """x = c_x + sigmoid(o_x) and w = p_w * exp(o_w), as corners in pixels."""
    centres = priors[:, :2] + stride * offsets[..., :2].sigmoid()
    sizes = priors[:, 2:] * offsets[..., 2:].clamp(max=_LARGEST_LOG_SIZE).exp()
    return bbox_cxcywh_to_xyxy(torch.cat([centres, sizes], dim=-1))


def location_loss(offsets: Tensor, priors: Tensor, truths: Tensor, stride: int) -> Tensor:
    """L_loc: summed squared errors of the place in the cell, and of log(size / anchor)."""
    centres, sizes = bbox_xyxy_to_cxcywh(truths).split(2, dim=1)
    place = offsets[:, :2].sigmoid() - (centres - priors[:, :2]) / stride
    size = offsets[:, 2:] - (sizes / priors[:, 2:]).log()
    return place.square().sum() + size.square().sum()


def responsible(
    boxes: Tensor, truths: Tensor, photos: Tensor, grid: tuple[int, int], stride: int
) -> tuple[Tensor, Tensor, Tensor]:
    """For true boxes, the best-overlapping prediction of the cell that holds the centre.

    ``photos`` (G,) gives each true box's photo. If two claim one prediction, the better fit keeps
    it. Returns the true boxes that have one, its index among the photo's K, and their IoU.
    """
    height, width = grid
    anchors = boxes.shape[1] // (height * width)
    column, row = ((truths[:, :2] + truths[:, 2:]) / (2 * stride)).long().unbind(dim=1)
    cells = row.clamp(0, height - 1) * width + column.clamp(0, width - 1)
    candidates = cells[:, None] * anchors + torch.arange(anchors, device=boxes.device)
    fit, anchor = bbox_overlaps(boxes[photos[:, None], candidates], truths[:, None])[..., 0].max(
        dim=1
    )
    chosen = cells * anchors + anchor
    order = fit.argsort(descending=True, stable=True)
    slots, ranks = (
        (photos * boxes.shape[1] + chosen)[order],
        torch.arange(len(order), device=order.device),
    )
    first = ranks.new_zeros(boxes.shape[:2].numel()).scatter_reduce(
        0, slots, ranks, 'amin', include_self=False
    )
    kept = order[first[slots] == ranks]
    return kept, chosen[kept], fit[kept]
