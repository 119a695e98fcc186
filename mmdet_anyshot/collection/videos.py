"""The frames of a video, and how much of it could be read."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
from PIL import Image

from mmdet_anyshot.errors import AnyShotError

_COUNTED = ('.mp4', '.m4v', '.mov', '.avi')  # these state their frames; others only a duration
VIDEO_SUFFIXES = (*_COUNTED, '.mkv', '.webm', '.mpg', '.mpeg', '.wmv', '.mts')
_LONGEST_HOLE = 5000  # frames


class Video:
    """Every ``every``-th frame. ``stated`` is the number of frames that the file claims, or 0."""

    def __init__(self, path: Path, every: int = 1) -> None:
        self.path, self.every = path, every
        self._read = self._holes = 0
        capture = cv2.VideoCapture(str(path.resolve()))
        self.stated = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self._rate = capture.get(cv2.CAP_PROP_FPS)
        capture.release()

    def frame_name(self, number: int) -> str:
        return f'{self.path.stem}_{number:06}.jpg'

    def frames_in(self, folder: Path) -> list[str]:
        """The frames that files in the folder are named after."""
        files = folder.iterdir() if folder.is_dir() else ()
        pattern = re.compile(rf'{re.escape(self.path.stem)}_(\d{{6,}})', re.IGNORECASE)
        numbers = {int(found[1]) for file in files if (found := pattern.fullmatch(file.stem))}
        return [self.frame_name(number) for number in numbers if number % self.every == 0]

    def __iter__(self) -> Iterator[tuple[str, Image.Image]]:
        capture, number, failures = cv2.VideoCapture(str(self.path.resolve())), 0, 0
        try:
            while failures < _LONGEST_HOLE:
                if not capture.grab():  # the end, or a hole with good frames after it
                    failures += 1
                    continue
                if failures:
                    self._holes += 1
                    seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                    number, failures = max(number, round(seconds * self._rate)), 0
                if number % self.every == 0:
                    pixels = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
                    yield self.frame_name(number), Image.fromarray(pixels)
                number += 1
                self._read += 1
        finally:
            capture.release()
        if not self._read:
            raise AnyShotError(f'{self.path} is not a readable video. Save it as MP4.')

    def problem(self) -> str | None:
        """What was missing, once the frames have been read."""
        # A duration includes sound that may outlast the last frame.
        doubt = 0 if self.path.suffix.lower() in _COUNTED else max(self._rate / 2, 1)
        if not self._holes and self._read >= self.stated - doubt:
            return None
        total = f' of its {self.stated}' if self.stated > self._read else ''
        return (
            f'{self.path} is cut or damaged: only {self._read}{total} frames could be read. Copy '
            'it again.'
        )
