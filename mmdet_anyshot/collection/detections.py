"""What a model found in a photo."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mmdet_anyshot.files import atomic_path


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
    uses = Counter(stem.casefold() for stem in [*stems, 'classes'])
    for photo, stem in zip(photos, stems, strict=True):
        yield (stem if uses[stem.casefold()] == 1 else photo) + suffix


def write_each(
    out: Path, suffix: str, photos: Sequence[PhotoDetections], text: Callable[..., str]
) -> None:
    for photo, name in zip(photos, names_beside([p.photo for p in photos], suffix), strict=True):
        with atomic_path(out / name) as scratch:
            scratch.write_text(text(photo), encoding='utf-8', errors='replace')
