"""Objects' outlines, from the polygons and masks that labelling tools save."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmdet_anyshot.collection.listings import Outlines, hull


def _is_only_a_box(outline: tuple[float, ...]) -> bool:
    left, top, right, bottom = hull(outline)
    points = set(zip(outline[::2], outline[1::2], strict=True))
    return points == {(left, top), (right, top), (right, bottom), (left, bottom)}


def from_polygons(polygons: Iterable[ArrayLike]) -> Outlines:
    """Those that enclose something. Converters repeat a box as a polygon, which is no outline."""
    flat = (tuple(np.asarray(polygon, float).ravel().tolist()) for polygon in polygons)
    outlines = tuple(outline for outline in flat if len(outline) >= 6)
    boxes = [_is_only_a_box(outline) for outline in outlines]
    return () if boxes == [True] else outlines


def from_mask(mask: np.ndarray, origin: tuple[float, float] = (0, 0)) -> Outlines:
    """Around the pixels of each part, holes included. ``origin`` is the mask's top left corner."""
    left, top, width, height = cv2.boundingRect(mask := np.ascontiguousarray(mask, np.uint8))
    if not width:
        return ()
    # Contours run through the centres of pixels, so at their own size they would cut off the rim.
    doubled = mask[top : top + height, left : left + width].repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    placed = ((contour + 0.5) / 2 + (left, top) + origin for contour in contours)
    return tuple(tuple(points.ravel().tolist()) for points in placed)
