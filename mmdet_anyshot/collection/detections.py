"""What a model found in a photo."""

import json
import os
from collections import Counter
from collections.abc import Collection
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


def to_json(photo: PhotoDetections) -> bytes:
    rows = [(found.name, found.score, found.box, found.outlines) for found in photo.detections]
    return json.dumps([photo.photo, photo.width, photo.height, rows]).encode()


def from_json(content: bytes) -> PhotoDetections:
    photo, width, height, rows = json.loads(content)
    found = [Detection(name, score, tuple(box), outlines) for name, score, box, outlines in rows]
    return PhotoDetections(photo, width, height, found)


class Stems:
    """Names for the files that go with photos. Where ``a.jpg`` and ``a.png`` would share one, they
    stay whole."""

    def __init__(self, photos: Collection[str]) -> None:
        uses = Counter(os.path.splitext(photo)[0].casefold() for photo in photos)
        self._shared = {stem for stem, count in uses.items() if count > 1}

    def __call__(self, photo: str) -> str:
        key = (stem := os.path.splitext(photo)[0]).casefold()
        return photo if key in self._shared or os.path.basename(key) == 'classes' else stem
