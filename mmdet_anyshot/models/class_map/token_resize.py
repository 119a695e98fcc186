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
    """A grid of ``source`` rows and columns, resampled to ``size`` and perhaps mirrored."""

    source: tuple[int, int]
    size: tuple[int, int]
    mirrored: bool

    @classmethod
    def random(cls, rows: int, columns: int) -> TokenResize:
        """Smaller and of another shape: base classes have few small or thin objects."""
        zoom, stretch = (
            random.uniform(*settings.RESIZE_ZOOMS),
            math.exp(random.uniform(-1, 1) * settings.RESIZE_LOG_STRETCH),
        )
        height, width = (
            min(side, max(settings.RESIZE_MIN_SIDE, round(side * factor)))
            for side, factor in ((rows, zoom * stretch), (columns, zoom / stretch))
        )
        return cls((rows, columns), (height, width), random.random() < 0.5)

    def grid(self, values: Tensor) -> Tensor:
        """(H, W, ...) -> (h, w, ...)."""
        planes = values.reshape(1, *self.source, -1).permute(0, 3, 1, 2)
        small = F.interpolate(planes, self.size, mode='bilinear')[0].permute(1, 2, 0)
        return (small.flip(1) if self.mirrored else small).reshape(*self.size, *values.shape[2:])

    def maps(self, maps: Tensor) -> Tensor:
        """(K, H x W) -> (K, h x w)."""
        return self.grid(maps.T.unflatten(0, self.source)).flatten(0, 1).T.contiguous()

    def boxes(self, boxes: Tensor) -> Tensor:
        (height, width), (rows, columns) = self.size, self.source
        boxes = scale_boxes(boxes, (width / columns, height / rows))
        return bbox_flip(boxes, self.size) if self.mirrored else boxes
