"""Assigning regions in photos where some objects have no box."""

from typing import Any

from mmdet.models.task_modules import AssignResult, MaxIoUAssigner
from mmdet.registry import TASK_UTILS
from mmengine.structures import InstanceData

from mmdet_anyshot.models.ops.unlabelled_regions import NEAR_IOU, spare_unlabelled


@TASK_UTILS.register_module()
class PartialLabelAssigner(MaxIoUAssigner):
    """If ``gt_instances.partial``, background needs at least ``near_iou`` with a known box."""

    def __init__(self, *, near_iou: float = NEAR_IOU, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.near_iou = near_iou

    def assign(
        self, pred_instances: InstanceData, gt_instances: InstanceData, *args: Any, **kwargs: Any
    ) -> AssignResult:
        result = super().assign(pred_instances, gt_instances, *args, **kwargs)
        return spare_unlabelled(result, pred_instances, gt_instances, None, self.near_iou)
