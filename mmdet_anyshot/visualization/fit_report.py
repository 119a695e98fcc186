"""The page that ``anyshot fit`` writes. It needs no other file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from PIL import Image

from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.visualization.drawing import drawn
from mmdet_anyshot.visualization.pages import THUMBNAIL, embedded, write_page


@dataclass(frozen=True)
class Picture:
    """``path`` is a small copy of the photo called ``name``."""

    path: str
    name: str
    score: float
    found: PhotoDetections | None = None


@dataclass
class ClassFindings:
    """Figures are in percent, on photos that a trial did not see; None if there are too few.

    Attributes:
        ap50: The estimate for the saved model, with its 80% ``interval``.
        taught: Whether it also learned from the boxes of a teacher that knows its name.
        accuracy: Of tags alone, like ``recall`` and ``tag_ap``.
    """

    name: str
    photos: int
    boxes: int = 0
    verdict: Literal['good', 'weak', 'unchecked'] = 'unchecked'
    advice: str = ''
    ap50: float | None = None
    interval: tuple[float, float] | None = None
    taught: bool = False
    held_with: int = 0
    held_without: int = 0
    accuracy: float | None = None
    recall: float | None = None
    tag_ap: float | None = None
    borrowed: list[tuple[str, float]] = field(default_factory=list)
    gallery: list[Picture] = field(default_factory=list, repr=False)
    to_box: list[Picture] = field(default_factory=list, repr=False)
    perhaps_absent: list[Picture] = field(default_factory=list, repr=False)
    perhaps_present: list[Picture] = field(default_factory=list, repr=False)

    @property
    def estimate(self) -> str:
        if self.ap50 is None or self.interval is None:
            return '-'
        return f'{self.ap50:.0f} ({self.interval[0]:.0f} to {self.interval[1]:.0f})'


def write_report(
    path: Path, title: str, photos: int, findings: Sequence[ClassFindings], notes: Sequence[str]
) -> None:
    names = [found.name for found in findings]

    def thumbnail(picture: Picture) -> str:
        with Image.open(picture.path) as image:
            image.thumbnail(THUMBNAIL)
            return embedded(drawn(image, picture.found, names) if picture.found else image)

    values = dict(title=title, photos=photos, findings=findings, notes=notes, thumbnail=thumbnail)
    write_page(path, 'fit_report.html', **values)
