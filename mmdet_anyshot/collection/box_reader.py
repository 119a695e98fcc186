"""What the readers of all box formats share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from mmdet_anyshot.collection.labels import Box, Labels
from mmdet_anyshot.collection.photos import PhotoIndex, UnreadablePhoto, photo_size
from mmdet_anyshot.errors import AnyShotError


@contextmanager
def reading(place: object, expected: str) -> Iterator[None]:
    try:
        yield
    except AnyShotError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, yaml.YAMLError) as e:
        raise AnyShotError(f'{place} is not {expected} ({e!r}). Correct or export it again.') from e


class BoxReader:
    def __init__(self, photos: Mapping[str, Path], labels: Labels) -> None:
        self.photos, self.labels, self.index = photos, labels, PhotoIndex(list(photos))
        self.sizes: dict[str, tuple[int, int]] = {}

    def photo(self, listed: str, place: str, stated: Sequence[Any] = ()) -> str | None:
        if (photo := self.index.find(listed, place)) is None:
            self.labels.not_found(listed, place)
            return None
        try:
            size = self.sizes[photo] = photo_size(self.photos[photo])
        except UnreadablePhoto as error:
            self.labels.problems[photo] = str(error)
            return None
        stated = tuple(float(side or 0) for side in stated)
        if stated and all(stated) and stated != size:
            raise AnyShotError(
                f'{place} was drawn on {stated[0]:g} x {stated[1]:g} pixels, but {photo} shows '
                f'as {size[0]} x {size[1]}. Boxes must refer to the photo as displayed: it may '
                'have been resized, or labelled without its EXIF rotation.'
            )
        self.labels.boxes.setdefault(photo, [])
        return photo

    def add(
        self, photo: str, name: str, corners: Sequence[float], ignored: bool, place: str
    ) -> None:
        if not all(map(math.isfinite, corners)):
            raise ValueError(f'the box {list(corners)}')
        (left, right), (top, bottom) = (
            sorted(min(max(value, 0), side) for value in values)
            for values, side in zip((corners[::2], corners[1::2]), self.sizes[photo], strict=True)
        )
        box = Box(self.labels.label(name, place), (left, top, right, bottom), ignored)
        if left == right or top == bottom:
            self.labels.skipped_boxes.append(place)
        else:
            self.labels.boxes[photo].append(box)
