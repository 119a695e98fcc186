"""The frames of a video, and how much of it could be read."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mmdet_anyshot.errors import AnyShotError

_COUNTED = ('.mp4', '.m4v', '.mov', '.avi')  # these state their frames; others only a duration
VIDEO_SUFFIXES = (*_COUNTED, '.mkv', '.webm', '.mpg', '.mpeg', '.wmv', '.mts')
_LONGEST_HOLE = 5000  # frames
_USUAL_RATE = 25.0  # frames a second, for a file that states none


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


class Video:
    """Every ``every``-th frame. ``stated`` is the number of frames that the file claims, or 0."""

    def __init__(self, path: Path, every: int = 1) -> None:
        self.path, self.every = path, every
        self._read = self._holes = 0
        capture = cv2.VideoCapture(str(path.resolve()))
        self.stated = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.rate = rate if (rate := capture.get(cv2.CAP_PROP_FPS)) > 0 else _USUAL_RATE
        capture.release()

    def frame_name(self, number: int) -> str:
        return f'{self.path.stem}_{number:06}.jpg'

    def frame_number(self, name: str) -> int | None:
        """Of the frame that a file is named after, if it is one of those that are used."""
        found = re.fullmatch(rf'{re.escape(self.path.stem)}_(\d{{6,}})\.\w+', name, re.IGNORECASE)
        return int(found[1]) if found and int(found[1]) % self.every == 0 else None

    def frames_in(self, folder: Path) -> list[str]:
        """The frames that files in the folder are named after."""
        files = folder.iterdir() if folder.is_dir() else ()
        numbers = {self.frame_number(file.name) for file in files}
        return [self.frame_name(number) for number in numbers if number is not None]

    def __iter__(self) -> Iterator[tuple[str, Image.Image]]:
        return self.frames()

    def frames(self, start: int = 0, step: int = 1) -> Iterator[tuple[str, Image.Image]]:
        """A slice of the frames that are used. Seeking is inexact, so all are decoded."""
        capture, number, failures = cv2.VideoCapture(str(self.path.resolve())), 0, 0
        self._read = self._holes = used = 0
        try:
            while failures < _LONGEST_HOLE:
                if not capture.grab():  # the end, or a hole with good frames after it
                    failures += 1
                    continue
                if failures:
                    self._holes += 1
                    seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                    number, failures = max(number, round(seconds * self.rate)), 0
                if number % self.every == 0:
                    if used >= start and (used - start) % step == 0:
                        pixels = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
                        yield self.frame_name(number), Image.fromarray(pixels)
                    used += 1
                number += 1
                self._read += 1
        finally:
            capture.release()
        if not self._read:
            raise AnyShotError(f'{self.path} is not a readable video. Save it as MP4.')

    def problem(self) -> str | None:
        """What was missing, once the frames have been read."""
        # A duration includes sound that may outlast the last frame.
        doubt = 0 if self.path.suffix.lower() in _COUNTED else max(self.rate / 2, 1)
        if not self._holes and self._read >= self.stated - doubt:
            return None
        total = f' of its {self.stated}' if self.stated > self._read else ''
        return (
            f'{self.path} is cut or damaged: only {self._read}{total} frames could be read. Copy '
            'it again.'
        )


def write_video(path: Path, frames: Iterable[Image.Image], rate: float) -> None:
    """An MP4 file in MPEG-4 Part 2: OpenCV's wheels cannot encode H.264."""
    writer, count = cv2.VideoWriter(), 0
    try:
        for count, frame in enumerate(frames, start=1):
            if count == 1:
                writer.open(str(path), cv2.VideoWriter_fourcc(*'mp4v'), rate, frame.size)
            writer.write(cv2.cvtColor(np.asarray(frame), cv2.COLOR_RGB2BGR))
    finally:
        writer.release()
    if Video(path).stated != count:  # OpenCV reports no error
        raise AnyShotError(f'{path} could not be written. Free some space, or draw into a folder.')
