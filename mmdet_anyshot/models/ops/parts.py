"""Demoting detections that are only part of a better one, which NMS lets through."""

from mmdet.structures.bbox import bbox_overlaps
from mmengine.structures import InstanceData


def demote_parts(found: InstanceData, strength: float) -> InstanceData:
    """Lower each score by the best earlier detection of its label that covers it, and sort again.

    ``found`` comes best first. A box wholly inside one of score s keeps 1 - strength * s.
    """
    if not strength or not len(found):
        return found
    inside = bbox_overlaps(found.bboxes, found.bboxes, 'iof') ** 4  # half covered hardly counts
    covers = (inside * found.scores * (found.labels[:, None] == found.labels)).tril(diagonal=-1)
    found.scores = found.scores * (1 - strength * covers.amax(dim=1))
    return found[found.scores.argsort(descending=True, stable=True)]
