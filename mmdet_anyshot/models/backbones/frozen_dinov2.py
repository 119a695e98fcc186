"""A DINOv2 that never trains, so its features can be computed once.

Shapes: B photos, D channels, H x W tokens.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS, TASK_UTILS
from torch import Tensor, nn

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import model_file

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


def has_fast_bf16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware; emulated, it is slower than float32."""
    if device.type == 'cuda':
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == 'cpu' and bool(torch.cpu.get_capabilities().get('avx512_bf16'))


@MODELS.register_module()
class FrozenDINOv2(nn.Module):
    """Token maps of a list of RGB uint8 photos, as ``PhotoListPreprocessor`` passes them.

    The network stays out of ``state_dict``, and loads only when a photo is not in the cache.

    Args:
        model_name: A Hugging Face name, or a folder with ``config.json`` and ``model.safetensors``.
        layers: The blocks, counted from 1, whose normalised outputs are joined along channels.
        cache: The config of a ``FeatureCache``, or None to compute every time.
        precision: ``'float32'``, ``'bfloat16'``, or ``'auto'`` for bfloat16 where it is faster.
    """

    weights_digest: Tensor

    def __init__(
        self,
        *,
        model_name: str = 'facebook/dinov2-small',
        layers: Sequence[int] = (12,),
        cache: dict | None = None,
        precision: str = 'auto',
    ) -> None:
        super().__init__()
        if precision not in ('auto', 'float32', 'bfloat16'):
            raise AnyShotError(f"precision is {precision!r}; use 'auto', 'float32' or 'bfloat16'.")
        self.model_name = model_name
        self.layers = tuple(layers)
        self.precision = precision
        self.cache = TASK_UTILS.build(cache) if cache else None
        settings = json.loads(model_file(model_name, 'config.json').read_text())
        self.patch_size, self.channels = settings['patch_size'], settings['hidden_size']
        self._weights = model_file(model_name, 'model.safetensors')
        self._digest = hashlib.sha256(self._weights.read_bytes()).digest()
        self.register_buffer('weights_digest', torch.tensor(list(self._digest), dtype=torch.uint8))
        self._networks: dict[tuple[torch.device, torch.dtype], nn.Module] = {}

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        stored = state_dict.get(f'{prefix}weights_digest')
        if stored is not None and bytes(stored.tolist()) != self._digest:
            raise AnyShotError(
                f'The checkpoint was trained on other backbone weights than {self.model_name!r}. '
                'Set model.backbone.model_name to the model that it was trained on.'
            )
        super()._load_from_state_dict(state_dict, prefix, *args)

    @property
    def device(self) -> torch.device:
        return self.weights_digest.device

    @property
    def dtype(self) -> torch.dtype:
        if self.precision == 'auto':
            return torch.bfloat16 if has_fast_bf16(self.device) else torch.float32
        return getattr(torch, self.precision)

    def network(self) -> nn.Module:
        place = (self.device, self.dtype)
        if place not in self._networks:
            import transformers  # takes seconds, and a warm cache never needs it

            transformers.logging.disable_progress_bar()
            # Building draws random numbers: a cold and a warm cache must train alike.
            with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
                network = transformers.Dinov2Model.from_pretrained(
                    self._weights.parent, use_safetensors=True
                )
            self._networks = {place: nn.Module.to(network, *place).eval().requires_grad_(False)}
        return self._networks[place]

    @torch.no_grad()
    def compute(self, photo: Tensor) -> list[Tensor]:
        """(3, height, width) -> one float16 (H, W, D) map for each layer."""
        network = self.network()
        pixels = photo.to(self.device).float()
        mean, std = (pixels.new_tensor(v)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_STD))
        rows, columns = (side // self.patch_size for side in photo.shape[1:])
        normalised = ((pixels - mean) / std).to(self.dtype)
        states = network(normalised[None], output_hidden_states=True).hidden_states
        norm = network.get_submodule('layernorm')
        return [norm(states[i][0, 1:]).half().reshape(rows, columns, -1) for i in self.layers]

    def _keys(self, photo: Tensor) -> list[str]:
        # The resized pixels stand for both the photo's content and its preprocessing.
        pixels = hashlib.sha256(photo.contiguous().cpu().numpy().data).hexdigest()
        recipe = f'{self._digest.hex()} {self.dtype} {tuple(photo.shape)} {pixels}'
        return [hashlib.sha256(f'{recipe} {i}'.encode()).hexdigest() for i in self.layers]

    def token_maps(self, photo: Tensor) -> list[Tensor]:
        """Like ``compute``, through the cache."""
        if self.cache is None:
            return self.compute(photo)
        keys = self._keys(photo)
        maps = [self.cache.get(key) for key in keys]
        if any(token_map is None for token_map in maps):
            maps = self.compute(photo)
            for key, token_map in zip(keys, maps, strict=True):
                self.cache.put(key, token_map)
        return maps

    def token_grid(self, photo: Tensor) -> Tensor:
        """One photo's (H, W, layers, D) in float32."""
        with torch.autocast(self.device.type, enabled=False):  # the backbone has its own precision
            return torch.stack(self.token_maps(photo), dim=2).to(self.device).float()

    def forward(self, photos: Sequence[Tensor]) -> tuple[Tensor]:
        """One (B, D, H, W) map, padded with zeros at the right and the bottom."""
        maps = [self.token_grid(photo).flatten(2) for photo in photos]
        rows, columns, channels = (
            max(sizes) for sizes in zip(*(m.shape for m in maps), strict=True)
        )
        batch = torch.zeros(len(maps), rows, columns, channels, device=self.device)
        for padded, token_map in zip(batch, maps, strict=True):
            padded[: token_map.shape[0], : token_map.shape[1]] = token_map
        return (batch.permute(0, 3, 1, 2),)
