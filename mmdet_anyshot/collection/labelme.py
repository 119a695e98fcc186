"""Labelme JSON: a file for each photo. It is only read."""

import math
from pathlib import Path, PureWindowsPath

from mmdet_anyshot.collection.listings import (
    Corners,
    Listing,
    Shape,
    centred,
    hull,
    is_set,
    model_score,
    reading,
    stated_size,
)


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


def read_labelme(path: Path, stem: str, content: dict) -> Listing:
    with reading(path, 'Labelme JSON'):
        size = stated_size(content.get('imageWidth'), content.get('imageHeight'))
        photo, items = PureWindowsPath(content.get('imagePath') or ''), list(content['shapes'])
    objects: dict[object, Shape] = {}
    for number, item in enumerate(items, start=1):
        with reading(place := f'{path}, shape {number}', 'a Labelme shape with a label and points'):
            name, corners = item['label'].strip(), _corners(item)
            ignored = is_set(item.get('difficult'))
            # A group's shapes of one class are the parts of one object.
            key = number if item.get('group_id') is None else (name, item['group_id'])
            if key in objects:
                corners = hull(objects[key].corners + corners)
            objects[key] = Shape(name, corners, place, ignored, model_score(item.get('score')))
    shapes = list(objects.values())
    return Listing(
        stem, path, shapes, size, stated_name=photo.name, stated_folder=photo.parent.name
    )
