"""A few convolutions that let each frozen token see how far its object reaches."""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmdet_anyshot.models.ops.token_affinity import (
    REGION_CUES,
    neighbour_affinity,
    pooled,
    region_cues,
)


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
        self.content = nn.Linear(in_channels, out_channels)
        self.cues = nn.Linear(2 + REGION_CUES, out_channels)
        self.norms = nn.ModuleList(nn.LayerNorm(out_channels) for _ in range(len(dilations) + 1))
        self.convs = nn.ModuleList(
            nn.Conv2d(out_channels, out_channels, 3, padding=step, dilation=step)
            for step in dilations
        )

    def forward(self, feats: Sequence[Tensor]) -> tuple[Tensor]:
        tokens = feats[0].permute(0, 2, 3, 1)
        lengths = tokens.norm(dim=3, keepdim=True)
        units = tokens / lengths.clamp(min=1e-6)
        edges = pooled(4 * neighbour_affinity(units) - 3 * (lengths > 0), self.pool)
        real = pooled(lengths, self.pool) > 0
        x = self.content(pooled(tokens, self.pool))
        x = x + self.cues(torch.cat([edges, region_cues(units, self.pool)], dim=3))
        for norm, conv in zip(self.norms, self.convs, strict=False):
            x = x + conv((norm(x).relu() * real).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return ((self.norms[-1](x).relu() * real).permute(0, 3, 1, 2),)
