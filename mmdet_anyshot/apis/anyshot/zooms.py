"""Real augmentation: parts of the boxed photos, encoded afresh at other zooms.

None is mirrored, as that would make one class of a left and a right arrow.
"""

import math
import random
from collections.abc import Iterator, Sequence

from mmengine.config import ConfigDict

from mmdet_anyshot.collection.collection import LabelledPhoto
from mmdet_anyshot.features.views import Size, View


def zooms_per_photo(photos: Sequence[LabelledPhoto], settings: ConfigDict, effort: float) -> int:
    boxed = sum(any(not box.ignored for box in photo.boxes) for photo in photos)
    return int(effort * min(settings.per_photo, settings.views / max(boxed, 1)))


def zoomed_views(
    photo: LabelledPhoto, size: Size, tokens: int, count: int, settings: ConfigDict
) -> Iterator[tuple[View, int]]:
    """Each holds a box, and comes with its number of tokens. The whole photo has ``tokens``."""
    boxes = [box.corners for box in photo.boxes if not box.ignored]
    usual = math.sqrt(min(1, settings.tokens / tokens))
    for number in range(count if boxes else 0):
        rng = random.Random(f'{photo.name} {number}')  # so the next fit finds it in the store
        zoom = settings.max_zoom ** rng.uniform(-1, 1)
        share, box = min(1, usual / zoom), rng.choice(boxes)
        width, height = sides = [max(1, round(side * share)) for side in size]
        left, top = (
            round(min(max(rng.uniform(end - side, start), 0), whole - side))
            for start, end, side, whole in zip(box[:2], box[2:], sides, size, strict=True)
        )
        yield (
            View(size, (left, top, left + width, top + height)),
            round(tokens * (share * zoom) ** 2),
        )
