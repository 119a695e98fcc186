"""RoI extractors for one map of frozen ViT tokens.

A box's mean token says what it holds. How much the tokens in and around it resemble that mean says
whether it fits, in the same way for every class; that is the skill that novel classes can borrow.

Shapes: P boxes, K bins a side, H x W tokens, D channels.
"""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.layers.box_pooling import bin_weights, box_means, pool_bins, zoomed

_PROBE_ZOOMS = (0.4, 1.0, 1.6)  # the middle of the box, the box, and the box with its surroundings


class _TokenExtractor(nn.Module):
    num_inputs = 1

    def __init__(self, stride: int = 14) -> None:
        super().__init__()
        self.stride = stride

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        """Features of one photo's boxes, given in tokens, from its (H, W, D) map."""
        raise NotImplementedError

    def forward(self, feats: Sequence[Tensor], rois: Tensor) -> Tensor:
        """``rois`` are grouped by photo, as ``bbox2roi`` makes them."""
        maps = feats[0].permute(0, 2, 3, 1)
        boxes = rois[:, 1:] / self.stride
        return torch.cat([self.extract(maps[i], boxes[rois[:, 0] == i]) for i in range(len(maps))])


@MODELS.register_module()
class TokenMeanExtractor(_TokenExtractor):
    """(P, D, 1, 1): what each box holds."""

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        return F.layer_norm(box_means(tokens, boxes), tokens.shape[2:])[..., None, None]


@MODELS.register_module()
class TokenGridExtractor(_TokenExtractor):
    """(P, channels + 3, K, K): a learned projection of the tokens, and their likeness to the box.

    Args:
        output_size: K.
        context: The grid covers the box enlarged by this factor.
    """

    def __init__(
        self,
        *,
        in_channels: int,
        channels: int,
        output_size: int,
        context: float = 1.0,
        stride: int = 14,
    ) -> None:
        super().__init__(stride)
        self.output_size, self.context = output_size, context
        self.project = nn.Linear(in_channels, channels)

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        regions = torch.stack([zoomed(boxes, zoom) for zoom in _PROBE_ZOOMS], dim=1)
        probes = box_means(tokens, regions.flatten(0, 1)).unflatten(0, regions.shape[:2])
        rows, columns = bin_weights(
            zoomed(boxes, self.context), self.output_size, *tokens.shape[:2]
        )
        lengths = tokens.norm(dim=2)
        likeness = torch.einsum('pnd,hwd->pnhw', F.normalize(probes, dim=2), tokens)
        likeness = rows[:, None] @ (likeness / lengths.clamp(min=1e-6)) @ columns[:, None].mT
        projected = self.project(tokens) * (lengths > 0)[..., None]  # padding stays 0
        # Cosines vary by about a quarter; the projection, by about 1.
        return torch.cat([pool_bins(projected, rows, columns), 4 * likeness], dim=1)


@MODELS.register_module()
class TokenBoxEncoder(TokenGridExtractor):
    """(P, hidden, 1, 1): two layers over the grid and the box's size."""

    def __init__(self, *, hidden: int, **grid: Any) -> None:
        super().__init__(**grid)
        grid_size = (self.project.out_features + len(_PROBE_ZOOMS)) * self.output_size**2
        self.layers = nn.Sequential(
            nn.Linear(grid_size + 2, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
        )

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0.1).log()
        return torch.cat([super().extract(tokens, boxes).flatten(1), size], dim=1)

    def forward(self, feats: Sequence[Tensor], rois: Tensor) -> Tensor:
        return self.layers(super().forward(feats, rois))[..., None, None]
