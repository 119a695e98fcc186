"""A teacher's guesses in whole photos, before any is trusted."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.structures import InstanceData
from PIL import Image
from torch import Tensor
from torchvision.ops import batched_nms, box_area

from mmdet_anyshot.features.tiling import merged
from mmdet_anyshot.features.views import View

_OF_A_CLASS, _NMS_IOU = 80, 0.45  # in a view, before NMS
_MIN_SCORE, _MIN_PIXELS = 1e-3, 4


def _in_view(teacher: Any, image: Image.Image, view: View, queries: Tensor) -> InstanceData:
    shares, logits = teacher(view.cut(image), queries)
    scores, patches = logits.sigmoid().topk(min(_OF_A_CLASS, len(logits)), dim=0)
    boxes = torch.from_numpy(view.to_photo(shares[patches.flatten()].numpy(), (1, 1))).float()
    labels = torch.arange(len(queries)).repeat(len(scores))
    found = InstanceData(bboxes=boxes, scores=scores.flatten(), labels=labels)
    found = found[(found.scores > _MIN_SCORE) & (box_area(boxes) > _MIN_PIXELS**2)]
    return found[batched_nms(found.bboxes, found.scores, found.labels, _NMS_IOU)]


def candidates(
    teacher: Any, image: Image.Image, views: Sequence[View], queries: Tensor
) -> InstanceData:
    """Boxes, scores and labels in the photo's frame. The first of ``views`` is the whole."""
    return merged(views, [_in_view(teacher, image, view, queries) for view in views])


def decoding_pixels(teacher: Any, views: Sequence[View]) -> int:
    """How finely a photo must be decoded for the teacher to see these views of it."""
    return teacher.side**2 * math.prod(views[0].size) // math.prod(views[-1].size)
