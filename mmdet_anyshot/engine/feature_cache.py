"""Features of a frozen backbone, kept on disk."""

import os
from pathlib import Path

import safetensors.torch
from mmdet.registry import TASK_UTILS
from safetensors import SafetensorError
from torch import Tensor

from mmdet_anyshot.files import atomic_path


def default_cache_root() -> Path:
    return Path(os.environ.get('ANYSHOT_CACHE', '~/.cache/mmdet_anyshot')).expanduser()


@TASK_UTILS.register_module()
class FeatureCache:
    """One file for each feature map. Nothing is held in memory, and jobs can share a root.

    Args:
        root: The folder. By default ``$ANYSHOT_CACHE``, or ``~/.cache/mmdet_anyshot``.
    """

    def __init__(self, root: str | None = None) -> None:
        self.root = Path(root).expanduser() if root else default_cache_root()

    def _path(self, key: str) -> Path:
        return self.root / 'features' / key[:2] / f'{key}.safetensors'

    def get(self, key: str) -> Tensor | None:
        """The stored map, or None if it is absent or damaged."""
        try:
            return safetensors.torch.load(self._path(key).read_bytes())['features']
        except (FileNotFoundError, SafetensorError):
            return None

    def put(self, key: str, features: Tensor) -> None:
        with atomic_path(self._path(key)) as scratch:
            scratch.write_bytes(safetensors.torch.save({'features': features.contiguous()}))
