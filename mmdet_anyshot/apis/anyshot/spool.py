"""The results of a long run, kept on disk."""

import os
import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from mmdet_anyshot.apis.anyshot.result import Result
from mmdet_anyshot.collection.detections import PhotoDetections, from_json, to_json

_IN_MEMORY = 4_000_000  # bytes


class Spool(Sequence[Result]):
    """Reads like a list. ``as_result`` completes each photo as it is read."""

    def __init__(self, as_result: Callable[[PhotoDetections], Result]) -> None:
        self._as_result, self._starts, self._lock = as_result, array('q'), threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, photo: PhotoDetections) -> None:
        with self._lock:
            self._starts.append(self._file.seek(0, os.SEEK_END))
            self._file.write(to_json(photo) + b'\n')

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        with self._lock:
            self._file.seek(self._starts[index])
            line = self._file.readline()
        return self._as_result(from_json(line))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __reduce__(self) -> tuple:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f'<results of {len(self)} photos>'
