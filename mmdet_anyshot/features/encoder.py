"""A frozen DINOv2, from pixels to tokens. Shapes: H x W tokens, L layers of D channels."""

import hashlib
import json
import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.backends import Backend, choose_backend
from mmdet_anyshot.features.dinov2 import read_pretrained
from mmdet_anyshot.features.store import FeatureCache
from mmdet_anyshot.hub import model_file

_LOADING = threading.Lock()


@lru_cache
def _digest(weights: Path, changed_at: int) -> bytes:
    with weights.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').digest()


@lru_cache(maxsize=1)
def _network(folder: Path, digest: bytes, device: torch.device, backend: Backend) -> nn.Module:
    with torch.inference_mode(False):
        return backend.build(*read_pretrained(folder)).to(device).eval()


def fingerprint(pixels: Tensor) -> str:
    """The resized pixels stand for both a photo's content and its preprocessing."""
    content = hashlib.sha256(pixels.contiguous().cpu().numpy().data).hexdigest()
    return f'{tuple(pixels.shape)} {content}'


@dataclass(frozen=True)
class Encoder:
    """Equal encoders share one network, which loads when a photo is first missing from ``store``.

    Attributes:
        model_name: A Hugging Face name, or a folder with ``config.json`` and ``model.safetensors``.
        layers: The blocks, counted from 1, whose normalised outputs are the tokens.
        precision: ``'float32'``, which is exact, ``'bfloat16'``, ``'int8'``, or ``'auto'`` for the
            fastest on the device.
    """

    model_name: str
    layers: tuple[int, ...]
    precision: str
    device: torch.device
    store: FeatureCache | None = None

    @cached_property
    def settings(self) -> dict:
        return json.loads(model_file(self.model_name, 'config.json').read_bytes())

    @cached_property
    def _weights(self) -> Path:
        return model_file(self.model_name, 'model.safetensors')

    @cached_property
    def digest(self) -> bytes:
        return _digest(self._weights, self._weights.stat().st_mtime_ns)

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.precision, self.device)

    @cached_property
    def network(self) -> nn.Module:
        depth = self.settings['num_hidden_layers']
        if not all(-depth - 1 <= layer <= depth for layer in self.layers):
            raise AnyShotError(f'layers is {self.layers}; each must be from 0 to {depth}.')
        with _LOADING:
            return _network(self._weights.parent, self.digest, self.device, self.backend)

    def __getstate__(self) -> dict:
        """oneDNN's packed weights cannot be pickled, so a copy loads the network itself."""
        return {name: value for name, value in vars(self).items() if name != 'network'}

    def compute(self, pixels: Tensor) -> Tensor:
        """RGB uint8 (3, height, width) -> float16 (H, W, L, D)."""
        return self.network(pixels.to(self.device), self.layers).half()

    def _keys(self, content: str) -> list[str]:
        recipe = f'{self.digest.hex()} {self.backend.name} {content}'
        return [hashlib.sha256(f'{recipe} {layer}'.encode()).hexdigest() for layer in self.layers]

    def stored(self, content: str) -> Tensor | None:
        """The tokens of the pixels with this ``fingerprint``, if the store has them."""
        maps = [self.store and self.store.get(key) for key in self._keys(content)]
        found = [one for one in maps if isinstance(one, Tensor)]
        with torch.autocast('cpu', enabled=False):  # it refuses to stack float16
            return torch.stack(found, dim=2) if len(found) == len(maps) else None

    def __call__(self, pixels: Tensor) -> Tensor:
        """Like ``compute``, through the store."""
        if (tokens := self.stored(content := fingerprint(pixels))) is None:
            with torch.autocast(self.device.type, enabled=False):  # it has its own precision
                tokens = self.compute(pixels)
            if self.store:
                for key, layer in zip(self._keys(content), tokens.unbind(dim=2), strict=True):
                    self.store.put(key, layer)
        return tokens
