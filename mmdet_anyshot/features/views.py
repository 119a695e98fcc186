"""Parts of a photo, and the way back to its frame. A size is width and height, in pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

type Size = tuple[int, int]


def token_resize(size: Size, tokens: int, patch_size: int) -> tuple[Size, str]:
    """The size of about ``tokens`` whole patches, and mmcv's interpolation for getting there."""
    zoom = math.sqrt(tokens / math.prod(size))
    width, height = (max(1, round(side * zoom)) * patch_size for side in size)
    # Bilinear sampling would alias when it shrinks a large photo.
    return (width, height), 'area' if width * height < math.prod(size) else 'bilinear'


@dataclass(frozen=True)
class View:
    """The whole, a tile or a crop of a photo: ``window`` is left, top, right and bottom in it."""

    photo_size: Size
    window: tuple[int, int, int, int]

    @classmethod
    def whole(cls, size: Size) -> View:
        return cls(size, (0, 0, *size))

    @property
    def size(self) -> Size:
        left, top, right, bottom = self.window
        return right - left, bottom - top

    def meets(self, box: Sequence[float]) -> bool:
        left, top, right, bottom = self.window
        return box[0] < right and box[1] < bottom and box[2] > left and box[3] > top

    def cut(self, image: Image.Image) -> Image.Image:
        """``image`` is the photo, decoded at any size."""
        if self.size == self.photo_size:
            return image
        return image.crop(tuple(View.whole(self.photo_size).from_photo(self.window, image.size)))

    def to_photo(self, xy: ArrayLike, seen: Size) -> np.ndarray:
        """Rows of x, y, x, y... on this view at the size ``seen``, in the photo's pixels."""
        points = np.reshape(xy, (-1, 2)) * np.divide(self.size, seen) + self.window[:2]
        return points.reshape(np.shape(xy))

    def from_photo(self, xy: ArrayLike, seen: Size) -> np.ndarray:
        points = (np.reshape(xy, (-1, 2)) - self.window[:2]) * np.divide(seen, self.size)
        return points.reshape(np.shape(xy))
