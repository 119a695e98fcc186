"""Objects' outlines, from the polygons and masks that labelling tools save."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmdet_anyshot.collection.listings import Outlines, Shape, hull

NO_MASK = [[0] * 6]  # MMDetection and pycocotools want a polygon for every object
_WITHIN = 0.8  # of the area around an outline
_SPANNED = 0.5  # of the area of a box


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


def _area(corners: ArrayLike) -> np.ndarray:
    return (np.asarray(corners)[..., 2:] - np.asarray(corners)[..., :2]).clip(min=0).prod(axis=-1)


def _parts_of_boxes(shapes: Sequence[Shape]) -> dict[int, list[int]]:
    """For each plain box, the outlined shapes of its class that it is the tightest box around."""
    boxes, parts = defaultdict(list), defaultdict(list)
    for index, shape in enumerate(shapes):
        if not shape.outlines:
            boxes[shape.name, shape.ignored].append(index)
    for index, shape in enumerate(shapes):
        if shape.outlines and (alike := boxes[shape.name, shape.ignored]):
            outer, own = np.array([shapes[box].corners for box in alike]), shape.corners
            shared = np.c_[np.maximum(outer[:, :2], own[:2]), np.minimum(outer[:, 2:], own[2:])]
            if (around := _area(shared) >= _WITHIN * _area(own)).any():
                parts[alike[np.where(around, _area(outer), np.inf).argmin()]].append(index)
    return parts


def joined_to_boxes(shapes: Sequence[Shape]) -> list[Shape]:
    """Label Studio saves one object as its box, and as a further shape for each of its outlines."""
    joined = dict(enumerate(shapes))
    for index, parts in _parts_of_boxes(shapes).items():
        box, extent = shapes[index], hull([at for part in parts for at in shapes[part].corners])
        if _area(extent) >= _SPANNED * _area(box.corners):  # or they are other, smaller objects
            outlines = tuple(one for part in parts for one in joined.pop(part).outlines)
            joined[index] = box._replace(outlines=outlines)
    return list(joined.values())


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
