"""Class-agnostic boxes from the class-map recipe."""

import torch
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import nms

from mmdet_anyshot.models.ops.token_grouping import grouped_boxes

_DETECTIONS, _IOU_IN_A_LAYER, _IOU_BETWEEN_SOURCES = 30, 0.7, 0.6


def merged_proposals(detected: Tensor, tokens: Tensor, stride: int) -> InstanceData:
    """The best ``detected`` boxes, and groups of like ``tokens`` (H, W, L, D) in each layer.

    Groups need no training, so they cover things unlike any class. Scores only rank the boxes.
    """
    sources = [detected[:_DETECTIONS]]
    for layer in tokens.unbind(dim=2):
        boxes, distinct = grouped_boxes(layer, min_tokens=2)
        sources.append(stride * boxes[nms(boxes, distinct, _IOU_IN_A_LAYER)])
    scores = torch.cat([1 / (1 + torch.arange(len(boxes)).to(boxes)) for boxes in sources])
    kept = nms(boxes := torch.cat(sources), scores, _IOU_BETWEEN_SOURCES)
    return InstanceData(bboxes=boxes[kept], scores=scores[kept])
