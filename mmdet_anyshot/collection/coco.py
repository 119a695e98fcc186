"""COCO JSON: one file for all photos."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmdet_anyshot.collection.detections import SIGNATURE, Detection, PhotoDetections
from mmdet_anyshot.collection.listings import (
    Listing,
    Shape,
    hull,
    is_set,
    model_score,
    reading,
    stated_size,
    turned,
)
from mmdet_anyshot.errors import AnyShotError


def _shape(item: dict, name: str, place: str, signed: bool) -> Shape:
    attributes = item['attributes'] if isinstance(item.get('attributes'), dict) else {}
    score = model_score(item.get('score', attributes.get('score')))
    if item.get('bbox') or not item.get('segmentation'):
        x, y, width, height = map(float, item['bbox'])
        # CVAT gives a rotated box as it was before it was turned.
        corners = turned(hull((x, y, x + width, y + height)), float(attributes.get('rotation', 0)))
        stale = abs(float(item.get('area') or width * height) - width * height) > width + height + 1
        if signed and stale and not item.get('segmentation'):
            score = None  # resized since we scored it
    else:
        corners = hull([float(at) for outline in item['segmentation'] for at in outline])
    ignored = is_set(item.get('iscrowd'))
    return Shape(name, corners, place, ignored, score, provenance=item.get('provenance'))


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
    return list(listings.values())


def _content(classes: Sequence[str], photos: Sequence[PhotoDetections]) -> dict:
    ids = {name: number for number, name in enumerate(classes, start=1)}
    images: list[dict] = []
    annotations: list[dict] = []
    for number, photo in enumerate(photos, start=1):
        images.append(
            dict(id=number, file_name=photo.photo, width=photo.width, height=photo.height)
        )
        for found in photo.detections:
            left, top, right, bottom = found.box
            size = [round(right - left, 2), round(bottom - top, 2)]
            annotations.append(
                dict(
                    id=len(annotations) + 1,
                    image_id=number,
                    category_id=ids[found.name],
                    bbox=[left, top, *size],
                    area=round(size[0] * size[1], 2),
                    segmentation=found.outlines,
                    iscrowd=0,
                    score=found.score,
                )
            )
    return dict(
        info=dict(description=SIGNATURE),
        licenses=[],
        images=images,
        categories=[dict(id=number, name=name, supercategory='') for name, number in ids.items()],
        annotations=annotations,
    )


def coco_text(classes: Sequence[str], photos: Sequence[PhotoDetections]) -> str:
    content = _content(classes, photos)
    content['info']['contributor'] = 'anyshot detect'  # tells it from what had no record
    return json.dumps(content)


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
    return text == json.dumps(_content(classes, photos))
