"""Overlapping tiles for objects that are tiny in their photo. It knows nothing of the model.

The arithmetic is on tensors and has no branches, so that an ONNX export can share it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import batched_nms

from mmdet_anyshot.features.views import Size, View

_OVERLAP = 0.2  # of a tile's side, at least
_EDGE = 0.01  # of a tile's side: a box this near to a seam may be cut by it
_CUT_SCORE = 0.25
SAME_OBJECT_IOU = 0.5


@dataclass(frozen=True)
class Tiling:
    """A tile's side is ``pixels`` if that is set, or else a ``share`` of the photo's.

    A photo's side is the root of its area. Beside ``pixels``, ``share`` is that of a usual photo.
    """

    share: float
    pixels: int | None = None

    def windows(self, size: Tensor) -> Tensor:
        """The tiles (N, 4) of a photo of ``size`` (2,), row by row; both in float64."""
        exactly = size.new_tensor  # the exporter would round a plain number to float32
        whole = size[0] * size[1]
        area = exactly(self.pixels**2) if self.pixels else exactly(self.share**2) * whole
        # In a strip they keep their area, and so their objects' size in tokens.
        sides = size.minimum(area.sqrt().maximum(area / size.amin(dim=0)).ceil())
        gaps = ((size - sides) / (sides * exactly(1 - _OVERLAP))).ceil()
        columns, rows = (gaps + 1).long().unbind()
        count = columns * rows * (whole * exactly((1 - _OVERLAP) ** 2) > area)
        numbers = torch.arange(count.item())
        cells = torch.stack([numbers % columns, numbers // columns], dim=1)
        # Evenly spread, so that the last tile is no sliver.
        starts = (cells * ((size - sides) / gaps.clamp(min=1))).round()
        return torch.cat([starts, starts + sides], dim=1)

    def tiles(self, size: Size) -> list[View]:
        """There are none if the photo is hardly larger than one."""
        windows = self.windows(torch.tensor(size, dtype=torch.float64))
        return [View(size, tuple(window)) for window in windows.long().tolist()]


def trusted(boxes: Tensor, scores: Tensor, views: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
    """Which boxes (N, 4) count, and their new scores. Each is from one of the ``windows`` (V, 4).

    ``views`` (N,) says from which: the first is the whole photo. An object smaller than the overlap
    is whole in some tile. Only larger ones need the whole view, and only they can be cut by every
    tile.
    """
    own, tile = windows[views], windows[-1, 2:] - windows[-1, :2]
    inwards = (boxes - own) * boxes.new_tensor([1, 1, -1, -1])
    is_cut = ((inwards < _EDGE * tile.amax(dim=0)) & (own != windows[0])).any(dim=1)
    is_large = (boxes[:, 2:] - boxes[:, :2]).amax(dim=1) > _OVERLAP * tile.amin(dim=0)
    return is_large | ((views > 0) & ~is_cut), scores.where(~is_cut, _CUT_SCORE * scores)


def merged(views: Sequence[View], found: Sequence[InstanceData]) -> InstanceData:
    """One set of detections from those of the whole view and then its tiles, all on the photo."""
    if len(views) == 1:
        return found[0]
    both = InstanceData.cat(list(found))
    sources = torch.repeat_interleave(torch.tensor(list(map(len, found))))
    windows = both.bboxes.new_tensor([view.window for view in views])
    kept, both.scores = trusted(both.bboxes, both.scores, sources, windows)
    both = both[kept]
    return both[batched_nms(both.bboxes.float(), both.scores, both.labels, SAME_OBJECT_IOU)]
