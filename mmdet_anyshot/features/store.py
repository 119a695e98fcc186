"""Features of a frozen backbone, kept on disk."""

import os
import time
from contextlib import suppress
from pathlib import Path

import safetensors.torch
from mmdet.registry import TASK_UTILS
from safetensors import SafetensorError
from torch import Tensor

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import PARTIAL_FILES, atomic_path, cache_folder

_GB = 1e9
_SLACK = 0.05  # of the bound: how much a job writes between looks at the cache's size
_ABANDONED_AFTER = 3600  # seconds, for the scratch file of a killed job


def default_cache_root() -> Path:
    return cache_folder('~/.cache/mmdet_anyshot')


def _checked_size(size: object, name: str) -> float:
    with suppress(ValueError):
        if (gigabytes := float(str(size))) >= 0:
            return gigabytes
    raise AnyShotError(f'{name} is {size!r}; it must be a number of gigabytes, 0 or more.')


@TASK_UTILS.register_module()
class FeatureCache:
    """One file for each feature map. Nothing is held in memory, and jobs can share a root.

    Args:
        root: The folder. By default ``$ANYSHOT_CACHE``, or ``~/.cache/mmdet_anyshot``.
        max_gb: Past this size the least recently used maps go. By default
            ``$ANYSHOT_CACHE_GB``, or 50.
        read_only: Store nothing.
    """

    def __init__(
        self, root: str | None = None, max_gb: float | None = None, read_only: bool = False
    ) -> None:
        self.root = Path(root).expanduser() if root else default_cache_root()
        bound = os.environ.get('ANYSHOT_CACHE_GB') or 50 if max_gb is None else max_gb
        self.max_gb, self.read_only = _checked_size(bound, 'ANYSHOT_CACHE_GB or max_gb'), read_only
        self._room = 0.0  # bytes that may be written before the next look

    def _path(self, key: str) -> Path:
        return self.root / 'features' / key[:2] / f'{key}.safetensors'

    def get(self, key: str) -> Tensor | None:
        """The stored map, or None if it is absent or damaged."""
        path = self._path(key)
        try:
            features = safetensors.torch.load(path.read_bytes())['features']
        except FileNotFoundError, SafetensorError:
            return None
        with suppress(OSError):  # it may be another user's
            os.utime(path)
        return features

    def put(self, key: str, features: Tensor) -> None:
        if self.read_only or not self.max_gb:
            return
        content = safetensors.torch.save({'features': features.contiguous()})
        if self._room < len(content):
            self._room = max(_SLACK * self.max_gb * _GB, len(content))
            self.shrink_to(max(self.max_gb - self._room / _GB, 0))
        self._room -= len(content)
        try:
            with atomic_path(self._path(key)) as scratch:
                scratch.write_bytes(content)
        except OSError as error:
            if isinstance(error, PermissionError) and self.get(key) is not None:
                return  # Windows replaces no file that another job is reading
            raise AnyShotError(
                f'The feature cache in {self.root} cannot be written: {error.strerror}. Free space '
                '(`anyshot cache --keep GB`), or set ANYSHOT_CACHE to another folder.'
            ) from error

    def _files(self, pattern: str = '*.safetensors') -> list[tuple[float, int, Path]]:
        """When each was last used, its size and its path, oldest first."""
        files = []
        for path in self.root.glob(f'features/??/{pattern}'):
            with suppress(FileNotFoundError):  # another job has just deleted it
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        return sorted(files)

    def usage(self) -> tuple[int, float]:
        """The number of maps, and their size in gigabytes."""
        files = self._files()
        return len(files), sum(size for _, size, _ in files) / _GB

    def shrink_to(self, gigabytes: float) -> None:
        files = self._files()
        excess = sum(size for _, size, _ in files) - _checked_size(gigabytes, 'The size') * _GB
        for _, size, path in files:
            if excess > 0:
                with suppress(PermissionError):  # on Windows, while another job reads it
                    path.unlink(missing_ok=True)
                    excess -= size
        for used, _, path in self._files(PARTIAL_FILES):
            if time.time() - used > _ABANDONED_AFTER:
                path.unlink(missing_ok=True)
