"""Demoting detections that are only part of a better one, which NMS lets through."""

import torch
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_area


def part_factors(boxes: Tensor, scores: Tensor, labels: Tensor, strength: float) -> Tensor:
    """For detections that come best first: one wholly inside an earlier one of its label, with
    score s, keeps 1 - strength * s of its own score."""
    corners = (
        torch.maximum(boxes[:, None, :2], boxes[:, :2]),
        torch.minimum(boxes[:, None, 2:], boxes[:, 2:]),
    )
    inside = (corners[1] - corners[0]).clamp(min=0).prod(dim=2) / box_area(boxes)[:, None].clamp(
        min=1e-6
    )
    covers = inside**4 * scores * (labels[:, None] == labels)  # half covered hardly counts
    return 1 - strength * F.pad(covers.tril(diagonal=-1), (0, 1)).amax(dim=1)


def demote_parts(found: InstanceData, strength: float) -> InstanceData:
    """Apply ``part_factors``, and sort again."""
    found.scores = found.scores * part_factors(found.bboxes, found.scores, found.labels, strength)
    return found[found.scores.argsort(descending=True, stable=True)]
