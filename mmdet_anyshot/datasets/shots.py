"""Choosing k boxes of a class: by seed, or as the published lists name them.

A shot is (index of the photo, index of the object in it). Seeded draws never look at where a box
is, so moving a box cannot change them.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmengine.logging import print_log

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import quoted, spellings
from mmdet_anyshot.datasets.source import class_rng, has_area, photo_key
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import text_lines

type Shot = tuple[int, int]
type Objects = Mapping[int, Sequence[int]]  # photo -> the usable objects of one class


def _spread(photos: Sequence[int], objects: Objects) -> list[Shot]:
    """One box from each photo before a second from any."""
    ranked = [(rank, photo, item) for photo in photos for rank, item in enumerate(objects[photo])]
    return [(photo, item) for _, photo, item in sorted(ranked, key=lambda shot: shot[0])]


def _drawn(objects: Objects, name: str, seed: int) -> list[Shot]:
    rng = class_rng('shots', name, seed)
    photos = rng.sample(sorted(objects), len(objects))
    return _spread(photos, {p: rng.sample(objects[p], len(objects[p])) for p in photos})


class _PublishedLists:
    """Kang's lists of photos (``.txt``) and TFA's lists of boxes (``.json``)."""

    def __init__(self, pattern: str, records: Sequence[dict], k: int) -> None:
        self.pattern, self.records, self.k = pattern, records, k
        self.photo_of = {photo_key(record['img_path']): i for i, record in enumerate(records)}

    def _file(self, name: str) -> Path:
        forms = [name, *spellings(name)]
        paths = [Path(self.pattern.format(k=self.k, name=form)) for form in forms]
        for path in paths:
            if path.is_file():
                return path
        raise AnyShotError(
            f'The shot list {paths[0]} does not exist. Fetch the published lists (see '
            'docs/data.md), or set finetune.shot_files=None for seeded shots.'
        )

    def _photo(self, listed: str, place: str) -> int:
        photo = self.photo_of.get(photo_key(listed))
        if photo is None:
            raise AnyShotError(
                f'{place} names the photo {listed!r}, which is not in the training data. '
                'Add the data set that holds it, or set finetune.shot_files=None for seeded shots.'
            )
        return photo

    def _from_photo_list(self, path: Path, objects: Objects) -> list[Shot]:
        photos = [self._photo(line, f'{path}, line {number},') for number, line in text_lines(path)]
        if not photos:
            raise AnyShotError(f'{path} is empty. It must name one photo on each line.')
        return _spread([photo for photo in dict.fromkeys(photos) if photo in objects], objects)

    def _from_box_list(self, path: Path, objects: Objects) -> list[Shot]:
        content = json.loads(path.read_bytes())
        files = {image['id']: image['file_name'] for image in content['images']}
        shots = []
        for annotation in content['annotations']:
            photo = self._photo(files[annotation['image_id']], str(path))
            x, y, width, height = annotation['bbox']
            listed = (x, y, x + width, y + height)
            for item in objects.get(photo, ()):
                box = self.records[photo]['instances'][item]['bbox']
                if all(abs(a - b) < 1 for a, b in zip(box, listed, strict=True)):
                    shots.append((photo, item))
                    break
        return list(dict.fromkeys(shots))

    def shots(self, objects: Objects, name: str) -> list[Shot]:
        path = self._file(name)
        read = self._from_box_list if path.suffix == '.json' else self._from_photo_list
        try:
            return read(path, objects)
        except (UnicodeError, json.JSONDecodeError, KeyError) as error:
            raise AnyShotError(
                f'{path} is not a shot list ({error!r}). It must be UTF-8 text with one photo on '
                'each line, or COCO JSON.'
            ) from error


def choose_shots(
    records: Sequence[dict], split: ClassSplit, k: int, seed: int = 0, files: str | None = None
) -> set[Shot]:
    """Exactly k boxes of each class, or all that it has. Difficult and crowd boxes are no shots."""
    if not isinstance(k, int) or k < 1:
        raise AnyShotError(f'shots is {k!r}; it must be a whole number, 1 or more.')
    by_class: list[dict[int, list[int]]] = [defaultdict(list) for _ in split.classes]
    for photo, record in enumerate(records):
        for index, item in enumerate(record['instances']):
            if not item['ignore_flag'] and has_area(item, record):
                by_class[item['bbox_label']][photo].append(index)
    lists = _PublishedLists(files, records, k) if files else None
    chosen, short = set(), []
    for name, objects in zip(split.classes, by_class, strict=True):
        shots = lists.shots(objects, name) if lists else _drawn(objects, name, seed)
        chosen.update(shots[:k])
        if len(shots) < k:
            short.append(f'{name}: {len(shots)}')
    if short:
        message = (
            f'These classes have fewer than {k} boxes, and use what they have: {quoted(short, 80)}.'
        )
        print_log(message, 'current', logging.WARNING)
    return chosen
