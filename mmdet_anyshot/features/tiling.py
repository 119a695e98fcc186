"""Overlapping tiles for objects that are tiny in their photo. It knows nothing of the model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import batched_nms

from mmdet_anyshot.features.views import Size, View

_OVERLAP = 0.2  # of a tile's side, at least
_EDGE = 0.01  # of a tile's side: a box this near to a seam may be cut by it
_CUT_SCORE, _SAME_OBJECT_IOU = 0.25, 0.5


def _starts(length: int, side: int) -> list[int]:
    """Evenly spread, so that the last tile is no sliver."""
    count = math.ceil((length - side) / (side * (1 - _OVERLAP))) + 1
    return np.linspace(0, length - side, count).round().astype(int).tolist()


@dataclass(frozen=True)
class Tiling:
    """A tile's side is ``pixels`` if that is set, or else a ``share`` of the photo's.

    A photo's side is the root of its area. Beside ``pixels``, ``share`` is that of a usual photo.
    """

    share: float
    pixels: int | None = None

    def tiles(self, size: Size) -> list[View]:
        """There are none if the photo is hardly larger than one."""
        area = self.pixels**2 if self.pixels else self.share**2 * math.prod(size)
        if math.prod(size) * (1 - _OVERLAP) ** 2 <= area:
            return []
        # In a strip they keep their area, and so their objects' size in tokens.
        side = max(math.sqrt(area), area / min(size))
        width, height = (min(length, math.ceil(side)) for length in size)
        return [
            View(size, (left, top, left + width, top + height))
            for top in _starts(size[1], height)
            for left in _starts(size[0], width)
        ]


def _is_cut(boxes: Tensor, tile: View) -> Tensor:
    window = boxes.new_tensor(tile.window)
    is_seam = window != boxes.new_tensor(View.whole(tile.photo_size).window)
    inwards = (boxes - window) * boxes.new_tensor([1, 1, -1, -1])
    return ((inwards < _EDGE * max(tile.size)) & is_seam).any(dim=1)


def merged(views: Sequence[View], found: Sequence[InstanceData]) -> InstanceData:
    """One set of detections from those of the whole view and then its tiles, in the photo's frame.

    An object smaller than the overlap is whole in some tile. Only larger ones need the whole view,
    and only they can be cut by every tile.
    """
    if len(views) == 1:
        return found[0]
    overlap, parts = _OVERLAP * min(views[1].size), []
    for view, part in zip(views, found, strict=True):
        sides = part.bboxes[:, 2:] - part.bboxes[:, :2]
        is_large, is_cut = sides.amax(dim=1) > overlap, _is_cut(part.bboxes, view)
        part.scores = part.scores.where(~is_cut, _CUT_SCORE * part.scores)
        parts.append(part[is_large if view is views[0] else is_large | ~is_cut])
    both = InstanceData.cat(parts)
    return both[batched_nms(both.bboxes.float(), both.scores, both.labels, _SAME_OBJECT_IOU)]
