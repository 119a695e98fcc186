"""Between a padded, resized batch and the photo itself. ``meta`` is a sample's ``metainfo``."""

from mmdet.structures.bbox import scale_boxes
from torch import Tensor


def on_photo(points: Tensor, meta: dict) -> Tensor:
    """Which rows, starting with x and y, lie on the photo and not in its padding."""
    height, width = meta['img_shape']
    return (points[:, 0] <= width) & (points[:, 1] <= height)


def in_own_size(boxes: Tensor, meta: dict) -> Tensor:
    """Boxes on the resized photo, scaled to the photo as it was loaded."""
    return scale_boxes(boxes, [1 / zoom for zoom in meta['scale_factor']])
