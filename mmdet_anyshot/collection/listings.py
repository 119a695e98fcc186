"""What a box file says of a photo, whatever its format."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mmdet_anyshot.errors import AnyShotError

type Corners = tuple[float, float, float, float]  # left, top, right, bottom
type Outlines = tuple[tuple[float, ...], ...]  # x, y, x, y... around each part of an object


class Shape(NamedTuple):
    name: str
    corners: Corners
    place: str
    ignored: bool = False  # difficult, or a crowd
    score: float | None = None
    outlines: Outlines = ()  # in the units of the corners
    provenance: str | None = None  # as a file of ours states it


@dataclass
class Listing:
    """One photo's entry in a box file.

    Attributes:
        listed: The photo as the file names it; for a photo's own file, that file's path and stem.
        stated_name: The photo's name within such a file, and ``stated_folder`` its folder.
        size: The photo's size as the file states it, with zeros if it does not.
        rounding: If the corners are shares of the photo, how far their few decimals may be off.
        signed: Whether the file says that ``detect`` wrote it.
        reviewed: What the review page keeps in the photo's entry.
    """

    listed: str
    file: Path
    shapes: list[Shape] = field(default_factory=list)
    size: tuple[float, float] = (0, 0)
    rounding: float | None = None
    signed: bool = False
    stated_name: str = ''
    stated_folder: str = ''
    reviewed: dict | None = None


@contextmanager
def reading(place: object, expected: str) -> Iterator[None]:
    try:
        yield
    except AnyShotError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, yaml.YAMLError) as e:
        raise AnyShotError(f'{place} is not {expected} ({e!r}). Correct or export it again.') from e


def hull(points: Sequence[float]) -> Corners:
    """The box around x, y, x, y..."""
    if not all(map(math.isfinite, points)):
        raise ValueError(f'the coordinates {list(points)}')
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def turned(corners: Corners, degrees: float) -> Corners:
    """The upright box around one that is rotated about its centre."""
    if not degrees:
        return corners
    left, top, right, bottom = corners
    cos, sin = (abs(ratio(math.radians(degrees))) for ratio in (math.cos, math.sin))
    width, height = right - left, bottom - top
    size = width * cos + height * sin, width * sin + height * cos
    return centred((left + right) / 2, (top + bottom) / 2, *size)


def centred(x: float, y: float, width: float, height: float) -> Corners:
    return hull((x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def stated_size(width: Any, height: Any) -> tuple[float, float]:
    return float(width or 0), float(height or 0)


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ('1', '1.0', 'true', 'yes')


def model_score(value: Any) -> float | None:
    """Tools that keep scores give 0 or 1 to what a person draws."""
    return score if 0 < (score := float(value or 0)) < 1 else None
