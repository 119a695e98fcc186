"""Augmenting a photo's tokens, which costs no backbone pass. Lengths are in tokens."""

import math
import random
from dataclasses import dataclass

from mmdet.structures.bbox import bbox_flip, scale_boxes
from torch import Tensor
from torch.nn import functional as F

from mmdet_anyshot.models.class_map import settings


@dataclass(frozen=True)
class TokenResize:
    """The ``window`` of a grid, resampled to ``size`` and perhaps mirrored.

    ``source`` and ``size`` are rows and columns; ``window`` is left, top, right and bottom.
    """

    source: tuple[int, int]
    window: tuple[int, int, int, int]
    size: tuple[int, int]
    mirrored: bool

    @classmethod
    def random(
        cls, source: tuple[int, int], tokens: int, focus: list[float], shrunk: bool
    ) -> TokenResize:
        """A window of about so many ``tokens``, or more to hold the box ``focus``.

        If ``shrunk``, it gets smaller and stretched: base classes have few small or thin objects.
        """
        rows, columns = source
        share = min(1, math.sqrt(tokens / (rows * columns)))
        (left, right), (top, bottom) = (
            _span(side, round(side * share), *focus[axis::2])
            for axis, side in enumerate((columns, rows))
        )
        height, width = bottom - top, right - left
        if shrunk:
            zoom = random.uniform(*settings.RESIZE_ZOOMS)
            stretch = math.exp(random.uniform(-1, 1) * settings.RESIZE_LOG_STRETCH)
            height, width = (
                min(side, max(settings.RESIZE_MIN_SIDE, round(side * factor)))
                for side, factor in ((height, zoom * stretch), (width, zoom / stretch))
            )
        mirrored = shrunk and random.random() < 0.5
        return cls(source, (left, top, right, bottom), (height, width), mirrored)

    def grid(self, values: Tensor) -> Tensor:
        """(H, W, ...) -> (h, w, ...)."""
        left, top, right, bottom = self.window
        planes = values[top:bottom, left:right].flatten(2)[None].permute(0, 3, 1, 2)
        small = F.interpolate(planes, self.size, mode='bilinear')[0].permute(1, 2, 0)
        return (small.flip(1) if self.mirrored else small).reshape(*self.size, *values.shape[2:])

    def maps(self, maps: Tensor) -> Tensor:
        """(K, H x W) -> (K, h x w)."""
        return self.grid(maps.T.unflatten(0, self.source)).flatten(0, 1).T.contiguous()

    def boxes(self, boxes: Tensor) -> Tensor:
        """They may reach out of the window."""
        (height, width), (left, top, right, bottom) = self.size, self.window
        moved = boxes - boxes.new_tensor([left, top, left, top])
        boxes = scale_boxes(moved, (width / (right - left), height / (bottom - top)))
        return bbox_flip(boxes, self.size) if self.mirrored else boxes


def _span(length: int, wanted: int, first: float, last: float) -> tuple[int, int]:
    """A random run of ``wanted`` of ``length`` tokens, or of more to hold ``first`` to ``last``."""
    low, high = max(0, math.floor(first)), min(length, math.ceil(last))
    if (count := max(wanted, high - low, 1)) >= length:
        return 0, length
    start = random.randint(max(0, high - count), min(low, length - count))
    return start, start + count
