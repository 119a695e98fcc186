"""A frozen DINOv2, from pixels to tokens. Shapes: H x W tokens, L layers of D channels."""

import hashlib
import json
import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from mmdet_anyshot.compat.device import has_fast_bf16
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.store import FeatureCache
from mmdet_anyshot.hub import model_file

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
_LOADING = threading.Lock()


@lru_cache
def _digest(weights: Path, changed_at: int) -> bytes:
    with weights.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').digest()


@lru_cache(maxsize=1)
def _network(folder: Path, digest: bytes, device: torch.device, dtype: torch.dtype) -> nn.Module:
    import transformers  # takes seconds, and a warm cache never needs it

    transformers.logging.disable_progress_bar()
    # Building draws random numbers: a cold and a warm cache must train alike.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        network = transformers.Dinov2Model.from_pretrained(folder, use_safetensors=True)
    return nn.Module.to(network, device, dtype).eval().requires_grad_(False)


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
        precision: ``'float32'``, ``'bfloat16'``, or ``'auto'`` for bfloat16 where it is faster.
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
    def dtype(self) -> torch.dtype:
        fastest = torch.bfloat16 if has_fast_bf16(self.device) else torch.float32
        dtypes = dict(auto=fastest, float32=torch.float32, bfloat16=torch.bfloat16)
        if self.precision not in dtypes:
            raise AnyShotError(f'precision is {self.precision!r}; use one of {list(dtypes)}.')
        return dtypes[self.precision]

    @cached_property
    def network(self) -> nn.Module:
        with _LOADING:
            return _network(self._weights.parent, self.digest, self.device, self.dtype)

    def compute(self, pixels: Tensor) -> Tensor:
        """RGB uint8 (3, height, width) -> float16 (H, W, L, D)."""
        pixels = pixels.to(self.device).float()
        mean, std = (pixels.new_tensor(v)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_STD))
        rows, columns = (side // self.settings['patch_size'] for side in pixels.shape[1:])
        normalised = ((pixels - mean) / std).to(self.dtype)
        states = self.network(normalised[None], output_hidden_states=True).hidden_states
        chosen = torch.stack([states[layer][0, 1:] for layer in self.layers], dim=1)
        return self.network.get_submodule('layernorm')(chosen).half().unflatten(0, (rows, columns))

    def _keys(self, content: str) -> list[str]:
        recipe = f'{self.digest.hex()} {self.dtype} {content}'
        return [hashlib.sha256(f'{recipe} {layer}'.encode()).hexdigest() for layer in self.layers]

    def stored(self, content: str) -> Tensor | None:
        """The tokens of the pixels with this ``fingerprint``, if the store has them."""
        maps = [self.store and self.store.get(key) for key in self._keys(content)]
        found = [one for one in maps if isinstance(one, Tensor)]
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
