"""DINOv2 for inference, from weights in Transformers' layout, which takes seconds to import.

Shapes: T = 1 + H x W tokens with the class token first, A heads, L chosen layers of D channels.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.errors import AnyShotError

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
_TELLING_WEIGHTS = {
    'encoder.layer.0.layer_scale1.lambda1',
    'encoder.layer.0.attention.attention.query.weight',
}

type Weights = Mapping[str, Tensor]


def read_pretrained(folder: Path) -> tuple[Weights, dict]:
    """The weights in float32, and the settings."""
    settings = json.loads((folder / 'config.json').read_bytes())
    stored = safetensors.torch.load_file(folder / 'model.safetensors')
    weights = {name.removeprefix('dinov2.'): value.float() for name, value in stored.items()}
    if not weights.keys() >= _TELLING_WEIGHTS or settings.get('hidden_act') != 'gelu':
        raise AnyShotError(
            f"{folder} holds no DINOv2 with GELU, as Transformers' Dinov2Model.save_pretrained "
            'writes it by default. Set model.backbone.model_name to one, such as '
            'facebook/dinov2-small.'
        )
    return weights, settings


class Linear(nn.Module):
    """It knows whether a GELU follows it or made its input, which a back end can use."""

    def __init__(
        self, weight: Tensor, bias: Tensor, *, gelu: bool = False, after_gelu: bool = False
    ) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)
        self.gelu, self.after_gelu = gelu, after_gelu

    def forward(self, x: Tensor) -> Tensor:
        x = F.linear(x, self.weight, self.bias)
        return F.gelu(x) if self.gelu else x


def exact_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each of them, and the result, is (..., A, T, D / A)."""
    query, key, value = (part.reshape(-1, *part.shape[-3:]) for part in (queries, keys, values))
    return F.scaled_dot_product_attention(query, key, value).reshape(queries.shape)


@dataclass(frozen=True)
class Kernels:
    """The two operations that take nearly all the time."""

    linear: Callable[..., nn.Module] = Linear
    attention: Callable[[Tensor, Tensor, Tensor], Tensor] = exact_attention


class _LayerNorm(nn.Module):
    def __init__(self, weights: Weights, name: str, settings: dict) -> None:
        super().__init__()
        self.weight, self.bias = (nn.Buffer(weights[f'{name}.{p}']) for p in ('weight', 'bias'))
        self.eps = settings['layer_norm_eps']

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


def _stacked(weights: Weights, *names: str) -> tuple[Tensor, Tensor]:
    """The weight and the bias of linear layers side by side."""
    weight = [weights[f'{name}.weight'] for name in names]
    zeros = weight[0].new_zeros(len(weight[0]))
    bias = torch.cat([weights.get(f'{name}.bias', zeros) for name in names])
    return torch.cat(weight) if len(names) > 1 else weight[0], bias


class _Block(nn.Module):
    def __init__(self, weights: Weights, name: str, settings: dict, kernels: Kernels) -> None:
        super().__init__()
        self.heads, self.attention = settings['num_attention_heads'], kernels.attention
        self.swiglu = settings.get('use_swiglu_ffn', False)
        self.norm1, self.norm2 = (_LayerNorm(weights, f'{name}.norm{i}', settings) for i in (1, 2))
        self.scale1, self.scale2 = (
            nn.Buffer(weights[f'{name}.layer_scale{i}.lambda1']) for i in (1, 2)
        )
        part = partial(_stacked, weights)
        qkv = (f'{name}.attention.attention.{role}' for role in ('query', 'key', 'value'))
        up, down = ('weights_in', 'weights_out') if self.swiglu else ('fc1', 'fc2')
        self.qkv = kernels.linear(*part(*qkv))
        self.projection = kernels.linear(*part(f'{name}.attention.output.dense'))
        self.up = kernels.linear(*part(f'{name}.mlp.{up}'), gelu=not self.swiglu)
        self.down = kernels.linear(*part(f'{name}.mlp.{down}'), after_gelu=not self.swiglu)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).movedim(-4, -2)
        attended = self.attention(*qkv.unbind(dim=-4)).transpose(-3, -2).flatten(-2)
        x = x.addcmul(self.projection(attended).to(x.dtype), self.scale1)
        hidden = self.up(self.norm2(x))
        if self.swiglu:
            gate, hidden = hidden.chunk(2, dim=-1)
            hidden = F.silu(gate) * hidden
        return x.addcmul(self.down(hidden).to(x.dtype), self.scale2)


class Dinov2(nn.Module):
    """``settings`` are those of ``config.json``."""

    def __init__(self, weights: Weights, settings: dict, kernels: Kernels) -> None:
        super().__init__()
        self.patch_size = settings['patch_size']
        self.mean, self.std = (
            nn.Buffer(torch.tensor(v)[:, None, None]) for v in (IMAGENET_MEAN, IMAGENET_STD)
        )
        self.patch_weight, self.patch_bias = map(
            nn.Buffer, _stacked(weights, 'embeddings.patch_embeddings.projection')
        )
        positions = weights['embeddings.position_embeddings'][0]
        side = math.isqrt(len(positions) - 1)
        self.class_token = nn.Buffer(weights['embeddings.cls_token'][0] + positions[:1])
        self.positions = nn.Buffer(positions[1:].unflatten(0, (side, side)))
        self.blocks = nn.ModuleList(
            _Block(weights, f'encoder.layer.{index}', settings, kernels)
            for index in range(settings['num_hidden_layers'])
        )
        self.norm = _LayerNorm(weights, 'layernorm', settings)

    def with_blocks_in(self, dtype: torch.dtype) -> Dinov2:
        for part in (self.blocks, self.norm):
            part.to(dtype)
        return self

    def _resized_positions(self, rows: int, columns: int) -> Tensor:
        """Bicubic, as two matrix products: ``interpolate`` is slow on hundreds of channels."""
        side = len(self.positions)
        identity = torch.eye(side, device=self.positions.device)[None, None]
        down, across = (
            F.interpolate(identity, (count, side), mode='bicubic')[0, 0]
            for count in (rows, columns)
        )
        return across @ (down @ self.positions.flatten(1)).unflatten(1, (side, -1))

    def forward(self, pixels: Tensor, layers: Sequence[int]) -> Tensor:
        """RGB (3, height, width) from 0 to 255 -> (H, W, L, D), after the blocks ``layers``.

        With the usual kernels it takes a batch too.
        """
        normalised = (pixels.float() - self.mean) / self.std
        patches = F.conv2d(normalised, self.patch_weight, self.patch_bias, self.patch_size)
        grid = patches.shape[-2:]
        patches = (self._resized_positions(*grid) + patches.movedim(-3, -1)).flatten(-3, -2)
        x = torch.cat([self.class_token.expand_as(patches[..., :1, :]), patches], dim=-2)
        layers = [layer % (len(self.blocks) + 1) for layer in layers]  # -1 is the last
        states = {0: (x := x.to(self.norm.weight.dtype))}
        for number, block in enumerate(self.blocks, start=1):
            x = block(x)
            if number in layers:
                states[number] = x
        chosen = torch.stack([states[layer][..., 1:, :] for layer in layers], dim=-2)
        return self.norm(chosen).unflatten(-3, grid)
