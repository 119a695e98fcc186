"""Labelme JSON: a file for each photo. It is only read."""

import base64
import math
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from mmdet_anyshot.collection.listings import (
    Corners,
    Listing,
    Outlines,
    Shape,
    centred,
    hull,
    is_set,
    model_score,
    reading,
    stated_size,
)
from mmdet_anyshot.collection.outlines import from_mask, from_polygons

_AROUND = np.linspace(0, 2 * math.pi, 32, endpoint=False)


def is_labelme(content: object) -> bool:
    return isinstance(content, dict) and 'shapes' in content


def _corners(item: dict) -> Corners:
    points = [(float(x), float(y)) for x, y in item['points']]
    match item.get('shape_type'):
        case 'circle':
            diameter = 2 * math.dist(*points)
            return centred(*points[0], diameter, diameter)
        case 'point' | 'points' | 'line' | 'linestrip':  # these enclose nothing
            return centred(*points[0], 0, 0)
    return hull([at for point in points for at in point])


def _outlines(item: dict, corners: Corners) -> Outlines:
    match item.get('shape_type'):
        case 'polygon' | None:
            return from_polygons([item['points']])
        case 'circle':
            centre, radius = np.array(item['points'][0], float), (corners[2] - corners[0]) / 2
            return from_polygons([centre + radius * np.c_[np.cos(_AROUND), np.sin(_AROUND)]])
        case 'mask' if item.get('mask'):  # a PNG of what lies within the points
            png = np.frombuffer(base64.b64decode(item['mask']), np.uint8)
            if not png.size or (mask := cv2.imdecode(png, cv2.IMREAD_GRAYSCALE)) is None:
                raise ValueError('its mask is no PNG')
            return from_mask(mask > 0, (int(corners[0]), int(corners[1])))
    return ()


def read_labelme(path: Path, stem: str, content: dict) -> Listing:
    with reading(path, 'Labelme JSON'):
        size = stated_size(content.get('imageWidth'), content.get('imageHeight'))
        photo, items = PureWindowsPath(content.get('imagePath') or ''), list(content['shapes'])
    objects: dict[object, Shape] = {}
    for number, item in enumerate(items, start=1):
        with reading(place := f'{path}, shape {number}', 'a Labelme shape with a label and points'):
            name, corners = item['label'].strip(), _corners(item)
            ignored, outlines = is_set(item.get('difficult')), _outlines(item, corners)
            # A group's shapes of one class are the parts of one object.
            key = number if item.get('group_id') is None else (name, item['group_id'])
            if key in objects:
                corners = hull(objects[key].corners + corners)
                outlines = objects[key].outlines + outlines
            score = model_score(item.get('score'))
            objects[key] = Shape(name, corners, place, ignored, score, outlines)
    shapes = list(objects.values())
    return Listing(
        stem, path, shapes, size, stated_name=photo.name, stated_folder=photo.parent.name
    )
