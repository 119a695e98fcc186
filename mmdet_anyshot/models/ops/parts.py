"""Demoting detections that lie in or around a better one, which NMS lets through."""

from mmdet.structures.bbox import bbox_overlaps
from mmengine.structures import InstanceData
from torch import Tensor

_PART_POWER = 4  # half covered hardly counts


def nesting(boxes: Tensor, rival_scores: Tensor, power: float) -> tuple[Tensor, Tensor]:
    """How surely each box (..., N, 4) is a part of a rival, and how surely a group around one.

    Row i of ``rival_scores`` (..., N, N) holds the scores of the boxes that may demote box i.
    """
    inside = bbox_overlaps(boxes, boxes, 'iof') ** power
    return (inside * rival_scores).amax(dim=-1), (inside.mT * rival_scores).amax(dim=-1)


def demote_parts(found: InstanceData, strength: float) -> InstanceData:
    """Lower each score by the best earlier detection of its label that covers it, and sort again.

    ``found`` comes best first. A box wholly inside one of score s keeps 1 - strength * s.
    """
    if not strength or not len(found):
        return found
    rivals = (found.scores * (found.labels[:, None] == found.labels)).tril(diagonal=-1)
    found.scores = found.scores * (1 - strength * nesting(found.bboxes, rivals, _PART_POWER)[0])
    return found[found.scores.argsort(descending=True, stable=True)]
