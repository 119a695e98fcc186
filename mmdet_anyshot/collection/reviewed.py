"""The review page's labels: a COCO file that also says what a person has and has not checked.

Each annotation has a ``provenance``, and each image has ``reviewed``, with its ``tags`` and the
guesses that were ``rejected``.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mmdet_anyshot.collection.labels import ABSENT, PRESENT, Labels
from mmdet_anyshot.collection.listings import Corners, Listing, Outlines, is_set, reading
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

WRITER = 'anyshot review'
DRAWN, MODEL_LABELLED, IMPORTED, REJECTED = 'drawn', 'model-labelled', 'imported', 'rejected'
PROVENANCES = (DRAWN, MODEL_LABELLED, IMPORTED, REJECTED)
# "complete" says that each object of the class has its box; without boxes, that there is none.
TAGS = ('present', 'absent', 'complete')


def keep_statements(
    listings: Mapping[str, Listing], labels: Labels, *, for_scoring: bool = False
) -> None:
    """Add what such a file says of its photos to ``labels``, which has their boxes already."""
    stated: dict[str, dict[int, str]] = {}
    for photo, listing in listings.items():
        with reading(place := f'{listing.file}, {photo}', f'as {WRITER} wrote it'):
            tags = dict(listing.reviewed or {})['tags']
            if odd := set(tags.values()) - set(TAGS):
                raise ValueError(f'the tag {odd.pop()}')
            stated[photo] = {labels.label(name, place): tag for name, tag in tags.items()}
    # A class of which no photo has a tag or a box is no part of the job yet.
    classes = {label for tags in stated.values() for label in tags}
    classes.update(box.label for photo in stated for box in labels.boxes[photo])
    unfinished = []
    for photo, tags in stated.items():
        shapes, boxed = listings[photo].shapes, {box.label for box in labels.boxes[photo]}
        settled = {label for label, tag in tags.items() if tag == 'complete'}
        settled |= {label for label, tag in tags.items() if tag == 'absent'} - boxed
        labels.reviewed[photo] = {
            label: PRESENT if tag == 'present' else ABSENT for label, tag in tags.items()
        }
        imported = any(shape.provenance not in (DRAWN, MODEL_LABELLED) for shape in shapes)
        if tags and settled == classes:
            labels.complete[photo] = True
        elif boxed - settled and not imported:
            labels.complete[photo] = False
        if for_scoring and not labels.complete.get(photo, imported):
            unfinished.append(photo)
            del labels.boxes[photo]
        elif not tags and not shapes:
            del labels.boxes[photo]
    if unfinished and not labels.boxes:
        raise AnyShotError(
            f'No photo in {listings[unfinished[0]].file} is marked complete, so a score would take '
            f'unboxed objects for false alarms. Mark some with {WRITER}.'
        )
    labels.note('Left out, as they are not marked complete', unfinished)


class Category(NamedTuple):
    name: str
    description: str = ''


class ReviewedBox(NamedTuple):
    category: int
    corners: Corners
    provenance: str
    ignored: bool = False
    outlines: Outlines = ()


@dataclass(frozen=True)
class ReviewedPhoto:
    """``boxes`` go by keys that never change, and ``tags`` by the ids of their categories."""

    size: tuple[int, int]
    boxes: Mapping[str, ReviewedBox] = field(default_factory=dict)
    tags: Mapping[int, str] = field(default_factory=dict)

    @property
    def objects(self) -> list[ReviewedBox]:
        return [box for box in self.boxes.values() if box.provenance != REJECTED]


def _annotation(key: str, box: ReviewedBox) -> dict:
    left, top, right, bottom = box.corners
    size = round(right - left, 2), round(bottom - top, 2)
    return dict(
        category_id=box.category,
        bbox=[left, top, *size],
        area=round(math.prod(size), 2),
        segmentation=box.outlines,
        iscrowd=int(box.ignored),
        provenance=box.provenance,
        key=key,
    )


def _box(item: dict, categories: Mapping[int, Category]) -> tuple[str, ReviewedBox]:
    """A person may have added an annotation with another tool."""
    left, top, width, height = map(float, item['bbox'])
    if item['category_id'] not in categories:
        raise KeyError(f'the category {item["category_id"]}')
    return item.get('key') or f'added {item["id"]}', ReviewedBox(
        item['category_id'],
        (left, top, round(left + width, 2), round(top + height, 2)),
        item.get('provenance', IMPORTED),
        is_set(item.get('iscrowd')),
        tuple(map(tuple, item.get('segmentation') or ())),
    )


def read_reviewed(path: Path) -> tuple[dict[int, Category], dict[str, ReviewedPhoto]]:
    """All that the file holds, also of photos that are no longer in the folder."""
    with reading(path, f'as {WRITER} wrote it'):
        content = json.loads(path.read_bytes())
        if content.get('info', {}).get('contributor') != WRITER:
            raise AnyShotError(
                f'{WRITER} did not write {path}, and will not replace it. Use another --out, and '
                'give this file as --boxes.'
            )
        categories = {
            item['id']: Category(item['name'], item.get('description', ''))
            for item in content['categories']
        }
        ids = {category.name: number for number, category in categories.items()}
        items = {
            image['id']: [*image.get('reviewed', {}).get('rejected', ())]
            for image in content['images']
        }
        for item in content['annotations']:
            items[item['image_id']].append(item)
        return categories, {
            image['file_name']: ReviewedPhoto(
                (image['width'], image['height']),
                dict(_box(item, categories) for item in items[image['id']]),
                {ids[n]: tag for n, tag in image.get('reviewed', {}).get('tags', {}).items()},
            )
            for image in content['images']
        }


class ReviewedWriter:
    """Saves the whole file for each edit, but turns only the changed photos into text again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._categories: dict[int, Category] = {}
        self._texts: dict[str, tuple[ReviewedPhoto, str, str]] = {}
        self._image_ids: dict[str, int] = {}
        self._annotation_ids = count(1)

    def _entry(self, name: str, photo: ReviewedPhoto) -> tuple[ReviewedPhoto, str, str]:
        number = self._image_ids.setdefault(name, len(self._image_ids) + 1)
        items = [_annotation(key, box) for key, box in photo.boxes.items()]
        reviewed = dict(
            tags={self._categories[category].name: tag for category, tag in photo.tags.items()},
            rejected=[item for item in items if item['provenance'] == REJECTED],
        )
        width, height = photo.size
        image = dict(id=number, file_name=name, width=width, height=height, reviewed=reviewed)
        annotations = (
            json.dumps(dict(id=next(self._annotation_ids), image_id=number, **item))
            for item in items
            if item['provenance'] != REJECTED
        )
        return photo, json.dumps(image), ',\n'.join(annotations)

    def _parts(self) -> Iterator[str]:
        categories = [
            dict(id=number, name=name, supercategory='', description=description)
            for number, (name, description) in self._categories.items()
        ]
        yield f'{{"info": {json.dumps(dict(contributor=WRITER))}, "licenses": [],\n'
        yield f'"categories": {json.dumps(categories)},\n"images": [\n'
        yield ',\n'.join(image for _, image, _ in self._texts.values())
        yield '],\n"annotations": [\n'
        yield ',\n'.join(text for *_, text in self._texts.values() if text)
        yield ']}\n'

    def write(
        self, categories: Mapping[int, Category], photos: Mapping[str, ReviewedPhoto]
    ) -> None:
        known = self._texts if categories == self._categories else {}
        self._categories = dict(categories)
        self._texts = {
            name: known[name]
            if name in known and known[name][0] is photo
            else self._entry(name, photo)
            for name, photo in photos.items()
        }
        with atomic_path(self.path) as scratch, scratch.open('w', encoding='ascii') as file:
            file.writelines(self._parts())
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
