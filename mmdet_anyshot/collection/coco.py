"""COCO JSON: one file for all photos."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from mmdet_anyshot.collection.detections import SIGNATURE, Detection, PhotoDetections
from mmdet_anyshot.collection.listings import (
    Listing,
    Outlines,
    Shape,
    hull,
    is_set,
    model_score,
    reading,
    stated_size,
    turned,
)
from mmdet_anyshot.collection.outlines import from_mask, from_polygons, joined_to_boxes
from mmdet_anyshot.errors import AnyShotError

_MAX_MASK = 200_000_000  # pixels, more than any photo that can be read


def _outlines(segmentation: Any) -> Outlines:
    if not isinstance(segmentation, dict):
        is_nested = isinstance(segmentation[0], list)
        return from_polygons(segmentation if is_nested else [segmentation])
    height, width = map(int, segmentation['size'])
    if not 0 < height * width <= _MAX_MASK:
        raise ValueError(f'a mask of {width} x {height} pixels')
    if isinstance(counts := segmentation['counts'], list):
        if sum(counts) != height * width or min(counts) < 0:
            raise ValueError('the runs of its mask do not fill its size')
        segmentation = coco_mask.frPyObjects(segmentation, height, width)
    return from_mask(coco_mask.decode(segmentation))


def _shape(item: dict, name: str, place: str, signed: bool) -> Shape:
    attributes = item['attributes'] if isinstance(item.get('attributes'), dict) else {}
    score = model_score(item.get('score', attributes.get('score')))
    ignored, segmentation = is_set(item.get('iscrowd')), item.get('segmentation')
    outlines = _outlines(segmentation) if segmentation else ()
    if item.get('bbox') or not segmentation:
        x, y, width, height = map(float, item['bbox'])
        # CVAT gives a rotated box as it was before it was turned.
        corners = turned(hull((x, y, x + width, y + height)), float(attributes.get('rotation', 0)))
        stale = abs(float(item.get('area') or width * height) - width * height) > width + height + 1
        if signed and stale and not segmentation:
            score = None  # resized since we scored it
    else:
        corners = hull([float(at) for outline in outlines or segmentation for at in outline])
    return Shape(name, corners, place, ignored, score, outlines, item.get('provenance'))


def read_coco(path: Path, content: Any) -> list[Listing]:
    with reading(path, 'COCO JSON with images, categories and annotations'):
        names = {
            str(item['id']): '' if item['name'] is None else str(item['name'])
            for item in content['categories']
        }
        signed = SIGNATURE in str(content.get('info'))
        listings = {
            str(item['id']): Listing(
                item['file_name'].strip(),
                path,
                size=stated_size(item.get('width'), item.get('height')),
                signed=signed,
                reviewed=item.get('reviewed'),
            )
            for item in content['images']
        }
        if len(listings) < len(content['images']) or len(names) < len(content['categories']):
            raise AnyShotError(f'{path} gives one id to two images or categories. Renumber.')
        annotations = list(content['annotations'])
    for number, item in enumerate(annotations, start=1):
        with reading(
            place := f'{path}, annotation {number}', 'a box of a listed image and category'
        ):
            shape = _shape(item, names[str(item['category_id'])], place, signed)
            listings[str(item['image_id'])].shapes.append(shape)
    if 0 < max((max(s.corners) for own in listings.values() for s in own.shapes), default=0) <= 1:
        raise AnyShotError(f'{path} gives boxes as shares of the photo. COCO needs pixels.')
    return [replace(own, shapes=joined_to_boxes(own.shapes)) for own in listings.values()]


def _annotation(found: Detection, number: int, photo: int, category: int) -> dict:
    left, top, right, bottom = found.box
    size = [round(right - left, 2), round(bottom - top, 2)]
    return dict(
        id=number,
        image_id=photo,
        category_id=category,
        bbox=[left, top, *size],
        area=round(size[0] * size[1], 2),
        segmentation=found.outlines,
        iscrowd=0,
        score=found.score,
    )


def _items(groups: Iterable[list[dict]]) -> Iterator[str]:
    """The inside of one JSON list."""
    for number, group in enumerate(filter(None, groups)):
        yield ', ' * bool(number) + json.dumps(group)[1:-1]


def coco_pieces(
    classes: Sequence[str], photos: Sequence[PhotoDetections], recorded: bool = True
) -> Iterator[str]:
    """The file's text, a photo at a time."""
    ids, numbers = {name: number for number, name in enumerate(classes, start=1)}, count(1)
    info = dict(description=SIGNATURE) | (dict(contributor='anyshot detect') if recorded else {})
    yield f'{{"info": {json.dumps(info)}, "licenses": [], "images": ['
    yield from _items(
        [dict(id=number, file_name=photo.photo, width=photo.width, height=photo.height)]
        for number, photo in enumerate(photos, start=1)
    )
    categories = [dict(id=number, name=name, supercategory='') for name, number in ids.items()]
    yield f'], "categories": {json.dumps(categories)}, "annotations": ['
    yield from _items(
        [_annotation(found, next(numbers), number, ids[found.name]) for found in photo.detections]
        for number, photo in enumerate(photos, start=1)
    )
    yield ']}'


def coco_text(classes: Sequence[str], photos: Sequence[PhotoDetections]) -> str:
    return ''.join(coco_pieces(classes, photos))


def is_unrecorded_coco(path: Path) -> bool:
    """Whether it is, to the letter, what releases up to 0.3.0 wrote for the boxes in it."""
    try:
        content = json.loads(text := path.read_text(encoding='utf-8'))
        classes = [item['name'] for item in content['categories']]
        photos = [
            PhotoDetections(item['file_name'], item['width'], item['height'], [])
            for item in content['images']
        ]
        for item in content['annotations']:
            x, y, width, height = item['bbox']
            name, box = classes[item['category_id'] - 1], (x, y, x + width, y + height)
            found = Detection(name, item['score'], box, item['segmentation'])
            photos[item['image_id'] - 1].detections.append(found)
    except ValueError, LookupError, TypeError:
        return False
    return text == ''.join(coco_pieces(classes, photos, recorded=False))
