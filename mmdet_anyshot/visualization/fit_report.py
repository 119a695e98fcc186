"""The page that ``anyshot fit`` writes. It needs no other file."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import jinja2
from PIL import Image

from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.visualization.drawing import drawn

_THUMBNAIL = (360, 360)


@dataclass(frozen=True)
class Picture:
    """``path`` is a small copy of the photo called ``name``."""

    path: str
    name: str
    score: float
    found: PhotoDetections | None = None


@dataclass
class ClassFindings:
    """Figures are in percent, on held-back photos with and without the class; None if too few."""

    name: str
    photos: int
    boxes: int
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


def write_report(
    path: Path, title: str, photos: int, findings: Sequence[ClassFindings], notes: Sequence[str]
) -> None:
    def thumbnail(picture: Picture) -> str:
        with Image.open(picture.path) as image:
            image.thumbnail(_THUMBNAIL)
            shown = (
                drawn(image, picture.found, [f.name for f in findings]) if picture.found else image
            )
            shown.save(encoded := io.BytesIO(), 'JPEG', quality=80)
        return base64.b64encode(encoded.getvalue()).decode()

    template = Path(__file__).with_suffix('.html').read_text(encoding='utf-8')
    page = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        title=title, photos=photos, findings=findings, notes=notes, thumbnail=thumbnail
    )
    path.write_text(page, encoding='utf-8', errors='replace')
