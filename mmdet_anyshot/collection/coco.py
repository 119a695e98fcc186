"""COCO JSON: one file for all photos."""

import json
from collections.abc import Sequence
from pathlib import Path

from mmdet_anyshot.collection.box_reader import BoxReader, reading
from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path


def read_coco(reader: BoxReader, path: Path) -> None:
    with reading(path, 'COCO JSON with images, categories and annotations'):
        content = json.loads(path.read_bytes())
        names = {
            str(item['id']): '' if item['name'] is None else str(item['name'])
            for item in content['categories']
        }
        photos = {
            str(item['id']): reader.photo(
                item['file_name'], str(path), (item.get('width'), item.get('height'))
            )
            for item in content['images']
        }
        if len(photos) < len(content['images']) or len(names) < len(content['categories']):
            raise AnyShotError(f'{path} gives one id to two images or categories. Renumber.')
        annotations = list(content['annotations'])
    for number, item in enumerate(annotations, start=1):
        place = f'{path}, annotation {number}'
        with reading(place, 'a box of a listed image and category'):
            if photo := photos[str(item['image_id'])]:
                x, y, width, height = map(float, item['bbox'])
                name, crowd = names[str(item['category_id'])], int(item.get('iscrowd') or 0)
                reader.add(photo, name, (x, y, x + width, y + height), bool(crowd), place)


@collector_paused()
def write_coco(out: Path, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> None:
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
    content = dict(
        info=dict(description='Model-labelled by mmdet_anyshot'),
        licenses=[],
        images=images,
        categories=[dict(id=number, name=name, supercategory='') for name, number in ids.items()],
        annotations=annotations,
    )
    with atomic_path(out) as scratch:
        scratch.write_text(json.dumps(content))
