"""A few convolutions that let each frozen token see how far its object reaches.

Shapes: B photos, D channels, H x W tokens.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F


def neighbour_likeness(tokens: Tensor) -> Tensor:
    """(B, H, W, D) -> (B, H, W, 2): cosines with the tokens below and to the right."""
    lengths = tokens.norm(dim=3).clamp(min=1e-6)
    below = torch.linalg.vecdot(tokens[:, :-1], tokens[:, 1:]) / (lengths[:, :-1] * lengths[:, 1:])
    right = torch.linalg.vecdot(tokens[:, :, :-1], tokens[:, :, 1:]) / (
        lengths[..., :-1] * lengths[..., 1:]
    )
    return torch.stack([F.pad(below, (0, 0, 0, 1)), F.pad(right, (0, 1))], dim=3)


def _pooled(grid: Tensor, size: int) -> Tensor:
    if size == 1:
        return grid
    pooled = F.avg_pool2d(grid.permute(0, 3, 1, 2), size, ceil_mode=True, divisor_override=size**2)
    return pooled.permute(0, 2, 3, 1)


@MODELS.register_module()
class TokenTower(nn.Module):
    """Residual dilated convolutions. Zero padding in a batch does not change a photo's output.

    Args:
        pool: Each output cell is the mean of this many tokens a side.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        dilations: Sequence[int] = (1, 2, 4, 8),
        pool: int = 1,
    ) -> None:
        super().__init__()
        self.out_channels, self.pool = out_channels, pool
        self.project = nn.Linear(in_channels, out_channels)
        self.edges = nn.Linear(2, out_channels)
        self.norms = nn.ModuleList(nn.LayerNorm(out_channels) for _ in range(len(dilations) + 1))
        self.convs = nn.ModuleList(
            nn.Conv2d(out_channels, out_channels, 3, padding=step, dilation=step)
            for step in dilations
        )

    def forward(self, feats: Sequence[Tensor]) -> tuple[Tensor]:
        tokens = feats[0].permute(0, 2, 3, 1)
        real = tokens.norm(dim=3, keepdim=True) > 0
        edges = 4 * neighbour_likeness(tokens) - 3 * real
        tokens, edges, real = (_pooled(part, self.pool) for part in (tokens, edges, real.float()))
        real = real > 0
        x = self.project(tokens) + self.edges(edges)
        for norm, conv in zip(self.norms, self.convs, strict=False):
            x = x + conv((norm(x).relu() * real).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return ((self.norms[-1](x).relu() * real).permute(0, 3, 1, 2),)
