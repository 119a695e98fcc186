"""The labels that the page edits. An edit is on disk before it is in memory."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.collection.labels import Labels, means_no_class
from mmdet_anyshot.collection.photos import photo_size
from mmdet_anyshot.collection.reviewed import (
    IMPORTED,
    Category,
    ReviewedBox,
    ReviewedPhoto,
    ReviewedWriter,
    read_reviewed,
)
from mmdet_anyshot.errors import AnyShotError

_MAX_NAME = 200  # characters


def _patched[K, V](old: Mapping[K, V], changes: Mapping[K, V | None]) -> dict[K, V]:
    return {key: value for key, value in {**old, **changes}.items() if value is not None}


class Workspace:
    """``categories`` and ``photos`` are replaced and never changed, so readers need no lock.

    An edit names only the boxes and tags that it changes. So the edits of two tabs add up, and one
    that is sent twice does no harm.
    """

    def __init__(self, file: Path, paths: Mapping[str, Path]) -> None:
        self.file, self.paths, self.revision = file, paths, 0
        self.categories, self.photos = read_reviewed(file) if file.exists() else ({}, {})
        self._writer, self._lock = ReviewedWriter(file), threading.RLock()
        self._ids = count(max(self.categories, default=0) + 1)
        self._removed: dict[int, tuple[Category, dict[str, ReviewedPhoto]]] = {}

    def save(self, categories: dict[int, Category], changed: Mapping[str, ReviewedPhoto]) -> None:
        with self._lock:
            self._writer.write(categories, photos := {**self.photos, **changed})
            self.categories, self.photos = categories, photos
            self.revision += 1

    def photo(self, name: str) -> ReviewedPhoto:
        return self.photos.get(name) or ReviewedPhoto(photo_size(self.paths[name]))

    def is_complete(self, photo: ReviewedPhoto) -> bool:
        """Whether no object of any class lacks its box."""
        categories = self.categories
        unsettled = {c for c in categories if photo.tags.get(c) not in ('absent', 'complete')}
        return bool(categories) and not (
            unsettled or any(photo.tags.get(box.category) != 'complete' for box in photo.objects)
        )

    def is_done(self, photo: ReviewedPhoto) -> bool:
        """Complete, or boxed with another tool."""
        return self.is_complete(photo) or any(b.provenance == IMPORTED for b in photo.objects)

    def edit(
        self, name: str, boxes: Mapping[str, ReviewedBox | None], tags: Mapping[int, str | None]
    ) -> None:
        """None takes a box or a tag away."""
        with self._lock:
            old = self.photo(name)
            named = {box.category for box in boxes.values() if box} | {c for c in tags if tags[c]}
            if not named <= self.categories.keys():
                raise AnyShotError('That class has been removed, perhaps in another tab.')
            for left, top, right, bottom in (box.corners for box in boxes.values() if box):
                if not (0 <= left < right <= old.size[0] and 0 <= top < bottom <= old.size[1]):
                    raise AnyShotError(f'A box must have an area, and lie within {name}.')
            new = replace(old, boxes=_patched(old.boxes, boxes), tags=_patched(old.tags, tags))
            self.save(self.categories, {name: new})

    def new_id(self) -> int:
        return next(self._ids)

    def _with_category(self, number: int, category: Category) -> dict[int, Category]:
        labels = Labels()  # which has a fit's rules for names
        for other in (own for key, own in self.categories.items() if key != number):
            labels.label(other.name, 'The list of classes')
        if len(category.name + category.description) > _MAX_NAME:
            raise AnyShotError(f'A name and its description take at most {_MAX_NAME} characters.')
        if means_no_class(category.name):
            raise AnyShotError(
                f'{category.name!r} needs no class: mark such a photo complete, with no box.'
            )
        known = len(labels.classes)
        name = labels.classes[label := labels.label(category.name, 'The list of classes')]
        if label < known:
            raise AnyShotError(f'There is a class {name!r} already. Use another name.')
        return dict(sorted((self.categories | {number: category._replace(name=name)}).items()))

    def name_category(self, number: int | None, text: str) -> int:
        """Add or rename a class. ``text`` is a name, or ``name: description``."""
        name, _, description = text.partition(': ')
        with self._lock:
            if number is not None and number not in self.categories:
                raise AnyShotError('That class has been removed, perhaps in another tab.')
            number = self.new_id() if number is None else number
            self.save(self._with_category(number, Category(name, description.strip())), {})
        return number

    def remove_category(self, number: int) -> None:
        with self._lock:
            if number not in self.categories:
                return
            category, kept, taken = self.categories[number], {}, {}
            for name, photo in self.photos.items():
                boxes = {key: box for key, box in photo.boxes.items() if box.category == number}
                if boxes or number in photo.tags:
                    tags = {c: tag for c, tag in photo.tags.items() if c == number}
                    taken[name] = replace(photo, boxes=boxes, tags=tags)
                    kept[name] = replace(
                        photo,
                        boxes=_patched(photo.boxes, dict.fromkeys(boxes)),
                        tags=_patched(photo.tags, {number: None}),
                    )
            self.save(_patched(self.categories, {number: None}), kept)
            self._removed[number] = category, taken

    def restore_category(self, number: int) -> None:
        """Undo ``remove_category``."""
        with self._lock:
            if number not in self._removed:
                raise AnyShotError('That class cannot be brought back any more.')
            category, taken = self._removed[number]
            restored = {
                name: replace(
                    now := self.photos[name],
                    boxes=_patched(now.boxes, own.boxes),
                    tags=_patched(now.tags, own.tags),
                )
                for name, own in taken.items()
            }
            self.save(self._with_category(number, category), restored)
            del self._removed[number]

    def category_ids(self) -> dict[str, int]:
        """By the key of each name."""
        return {name_key(own.name): number for number, own in self.categories.items()}
