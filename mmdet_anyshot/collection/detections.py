"""What a model found in a photo."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

SIGNATURE = 'Model-labelled by mmdet_anyshot'


@dataclass(frozen=True)
class Detection:
    """``box`` is left, top, right, bottom, and each outline is x, y, x, y..., all in pixels."""

    name: str
    score: float
    box: tuple[float, float, float, float]
    outlines: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class PhotoDetections:
    """A photo by its path within the folder, with its size as displayed. The best come first."""

    photo: str
    width: int
    height: int
    detections: list[Detection]


def names_beside(photos: Sequence[str], suffix: str) -> Iterator[str]:
    """A name for each photo. Where ``a.jpg`` and ``a.png`` would share one, they stay whole."""
    stems = [os.path.splitext(photo)[0] for photo in photos]
    uses = Counter(stem.casefold() for stem in stems)
    for photo, stem in zip(photos, stems, strict=True):
        is_free = uses[stem.casefold()] == 1 and os.path.basename(stem).casefold() != 'classes'
        yield (stem if is_free else photo) + suffix
