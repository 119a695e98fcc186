"""Regions that may hold an object without a box, and so must not be taught as background."""

from typing import Any

import torch
from mmdet.models.task_modules import AssignResult, BaseAssigner
from mmdet.structures.bbox import bbox_overlaps, get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor

NEAR_IOU = 0.1  # a region that overlaps a known box this much is a poor box of that object
_CROWD_IOF = 0.5


def unlabelled(
    regions: Tensor, truth: InstanceData, ignored: InstanceData | None, near_iou: float = NEAR_IOU
) -> Tensor:
    """Which regions lie in a crowd or, if ``truth.partial``, overlap no box by ``near_iou``."""
    spared = torch.zeros(len(regions), dtype=torch.bool, device=regions.device)
    if ignored:
        in_crowds = bbox_overlaps(regions, get_box_tensor(ignored.bboxes), 'iof')
        spared |= (in_crowds > _CROWD_IOF).any(dim=1)
    if near_iou and truth.get('partial', False):
        spared |= (bbox_overlaps(regions, get_box_tensor(truth.bboxes)) < near_iou).all(dim=1)
    return spared


def spare_unlabelled(
    result: AssignResult,
    candidates: InstanceData,
    truth: InstanceData,
    ignored: InstanceData | None,
    near_iou: float,
) -> AssignResult:
    spared = unlabelled(get_box_tensor(candidates.priors), truth, ignored, near_iou)
    result.gt_inds[(result.gt_inds == 0) & spared] = -1
    return result


class SparingAssigner(BaseAssigner):
    """Any assigner, less its negatives in unlabelled regions.

    Args:
        near_iou: With 0, only crowds are spared. An assigner's own ``near_iou`` comes first.
    """

    def __init__(self, assigner: BaseAssigner, near_iou: float = NEAR_IOU) -> None:
        self.assigner: BaseAssigner = getattr(assigner, 'assigner', assigner)  # never wrap twice
        self.near_iou = getattr(self.assigner, 'near_iou', near_iou)

    def assign(
        self,
        pred_instances: InstanceData,
        gt_instances: InstanceData,
        gt_instances_ignore: InstanceData | None = None,
        **kwargs: Any,
    ) -> AssignResult:
        result = self.assigner.assign(pred_instances, gt_instances, gt_instances_ignore, **kwargs)
        return spare_unlabelled(
            result, pred_instances, gt_instances, gt_instances_ignore, self.near_iou
        )
