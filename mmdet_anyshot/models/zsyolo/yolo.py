"""YOLOv2's boxes, and which of them answer for an object.

Shapes: B photos, A anchors, K = H x W x A predictions a photo, G true boxes a photo, padded with
zeros. A prior is (x and y of the cell's centre, anchor width, anchor height) in pixels. ``span`` is
the width in pixels of the square that a box's centre can lie in: one cell, in the paper.
"""

import torch
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy, bbox_xyxy_to_cxcywh
from torch import Tensor
from torch.nn import functional as F

_LARGEST_LOG_SIZE = 8.0


def yolo_priors(height: int, width: int, anchors: Tensor, stride: int) -> Tensor:
    """(K, 4), given (A, 2) anchor sizes in cells."""
    sides = (torch.arange(side, device=anchors.device) for side in (height, width))
    centres = torch.cartesian_prod(*sides).flip(1).repeat_interleave(len(anchors), dim=0) + 0.5
    return stride * torch.cat([centres, anchors.repeat(height * width, 1)], dim=1)


def decode(offsets: Tensor, priors: Tensor, span: float) -> Tensor:
    """x = c_x + sigmoid(o_x) and w = p_w * exp(o_w), as corners in pixels."""
    centres = priors[:, :2] + span * (offsets[..., :2].sigmoid() - 0.5)
    sizes = priors[:, 2:] * offsets[..., 2:].clamp(max=_LARGEST_LOG_SIZE).exp()
    return bbox_cxcywh_to_xyxy(torch.cat([centres, sizes], dim=-1))


def location_errors(boxes: Tensor, truths: Tensor, stride: int) -> Tensor:
    """L_loc's terms: squared errors of the centre, in cells, and of the log size."""
    (centres, sizes), (true_centres, true_sizes) = (
        bbox_xyxy_to_cxcywh(b).split(2, dim=1) for b in (boxes, truths)
    )
    errors = torch.cat(
        [(centres - true_centres) / stride, (sizes.clamp(min=1e-3) / true_sizes).log()], dim=1
    )
    return errors.square().sum(dim=1)


def responsible(
    overlaps: Tensor, truths: Tensor, cells: Tensor, stride: int, span: float
) -> Tensor:
    """(B, K): the true box that each prediction answers for, or -1.

    The cell that holds a box's centre answers with its best-overlapping prediction. So does every
    cell in the middle half of the box that ``span`` lets reach the centre. If two boxes claim one
    prediction, the better fit has it.

    Args:
        overlaps: (B, K, G) IoUs.
        cells: (H x W, 2) centres.
    """
    centres, sizes = bbox_xyxy_to_cxcywh(truths)[:, None].split(2, dim=3)
    away, reach = centres - cells[:, None], (sizes / 4).clamp(stride / 2, span / 2)
    near = ((-reach <= away) & (away < reach) & (sizes > 0)).all(dim=3)  # (B, cells, G)
    by_cell = overlaps.unflatten(1, (len(cells), -1))
    claims = torch.zeros_like(by_cell, dtype=torch.bool).scatter(
        2, by_cell.argmax(dim=2, keepdim=True), near[:, :, None]
    )
    return F.pad(by_cell.masked_fill(~claims, -2).flatten(1, 2), (1, 0), value=-1).argmax(dim=2) - 1
