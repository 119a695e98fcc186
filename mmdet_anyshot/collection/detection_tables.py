"""CSV for spreadsheets: a row for each detection, or a row of counts for each photo."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.collection.videos import Video

type Cells = list[str | float]

_FORMULA = re.compile(r'(^|[;\t\r\n])(?=\s*[-=+@])')  # where the list separator is ; too
_MONTH = r'(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}'
_VALUE = re.compile(
    rf'[\s($€£.]*\d[-+\d\s.,:/%)e]*([ap]m)?|true|false|{_MONTH}[-\s/]?\d+|\d+[-\s/]?{_MONTH}', re.I
)
_SHOWN_AS_IT_IS = re.compile(r'0|[1-9]\d{0,10}')


def as_text(name: str) -> str:
    """With an apostrophe where a spreadsheet would run the name, or turn it into a value."""
    if _VALUE.fullmatch(name) and not _SHOWN_AS_IT_IS.fullmatch(name):
        return f"'{name}"
    return _FORMULA.sub(r"\1'", name)


@dataclass(frozen=True)
class Table:
    """Each row starts with its photo and, in a ``video``, with the frame's number and time."""

    classes: Sequence[str]
    video: Video | None = None

    def _columns(self) -> list[str]:
        raise NotImplementedError

    def _cells(self, photo: PhotoDetections) -> list[Cells]:
        raise NotImplementedError

    def header(self) -> list[str]:
        return ['photo', *(('frame', 'seconds') if self.video else ()), *self._columns()]

    def rows(self, photo: PhotoDetections) -> list[Cells]:
        start: Cells = [as_text(photo.photo)]
        if self.video and (number := self.video.frame_number(photo.photo)) is not None:
            start += [number, round(number / self.video.rate, 3)]
        return [start + cells for cells in self._cells(photo)]


class DetectionTable(Table):
    def _columns(self) -> list[str]:
        return ['class', 'score', 'left', 'top', 'right', 'bottom']

    def _cells(self, photo: PhotoDetections) -> list[Cells]:
        return [[as_text(found.name), found.score, *found.box] for found in photo.detections]


class CountTable(Table):
    def _columns(self) -> list[str]:
        return [as_text(name) for name in self.classes]

    def _cells(self, photo: PhotoDetections) -> list[Cells]:
        counts = Counter(found.name for found in photo.detections)
        return [[counts[name] for name in self.classes]]
