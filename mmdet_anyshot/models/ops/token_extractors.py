"""RoI extractors for one map of frozen ViT tokens.

A box's mean token says what it holds. How much the tokens in and around it resemble that mean says
whether it fits, in the same way for every class; that is the skill that novel classes can borrow.

Shapes: P boxes, K bins a side, H x W tokens, D channels.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.ops.box_pooling import (
    bin_weights,
    box_means,
    pool_bins,
    pool_own,
    zoomed,
)
from mmdet_anyshot.models.ops.token_affinity import lookalike_votes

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
    """(P, D, 1, 1): what each box holds, standardised over all the boxes seen in training.

    All DINOv2 tokens share a large common part. Left in, it drowns a class that has few photos.
    """

    def __init__(self, *, in_channels: int, stride: int = 14) -> None:
        super().__init__(stride)
        self.statistics = nn.BatchNorm1d(in_channels, affine=False, momentum=None)

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        return F.layer_norm(box_means(tokens, boxes).float(), tokens.shape[2:])

    def forward(self, feats: Sequence[Tensor], rois: Tensor) -> Tensor:
        means, seen = super().forward(feats, rois), self.statistics
        if seen.training and len(means) > 1:
            seen(means.detach())  # only to update them: a batch's own would hide its classes
        return F.batch_norm(means, seen.running_mean, seen.running_var)[..., None, None]


def _affinity(units: Tensor, tokens: Tensor, boxes: Tensor) -> Tensor:
    """(P, 3, H, W): each token's cosine with the box's middle, the box, and its surroundings."""
    regions = torch.stack([zoomed(boxes, zoom) for zoom in _PROBE_ZOOMS], dim=1)
    probes = box_means(tokens, regions.flatten(0, 1)).unflatten(0, regions.shape[:2])
    return torch.einsum('pnd,hwd->pnhw', F.normalize(probes, dim=2), units)


@MODELS.register_module()
class TokenBoxEncoder(_TokenExtractor):
    """(P, hidden, 1, 1): how well each box fits, from two layers over a grid and the box's size.

    Args:
        channels: The grid holds a learned projection of the tokens to this size, and their
            affinity to the box.
        output_size: K.
        context: The grid covers the box enlarged by this factor.
    """

    def __init__(
        self,
        *,
        in_channels: int,
        channels: int,
        output_size: int,
        context: float,
        hidden: int,
        stride: int = 14,
    ) -> None:
        super().__init__(stride)
        self.output_size, self.context = output_size, context
        self.project = nn.Linear(in_channels, channels)
        grid_size = (channels + len(_PROBE_ZOOMS)) * output_size**2
        self.layers = nn.Sequential(
            nn.Linear(grid_size + 2, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
        )

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        rows, columns = bin_weights(
            zoomed(boxes, self.context), self.output_size, *tokens.shape[:2]
        )
        lengths = tokens.norm(dim=2, keepdim=True)
        projected = pool_bins(
            self.project(tokens) * (lengths > 0), rows, columns
        )  # padding stays 0
        affinity = pool_own(
            _affinity(tokens / lengths.clamp(min=1e-6), tokens, boxes), rows, columns
        )
        size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0.1).log()
        # Cosines vary by about a quarter; the projection, by about 1.
        return torch.cat([projected.flatten(1), 4 * affinity.flatten(1), size], dim=1)

    def forward(self, feats: Sequence[Tensor], rois: Tensor) -> Tensor:
        return self.layers(super().forward(feats, rois))[..., None, None]


@MODELS.register_module()
class TokenMaskExtractor(_TokenExtractor):
    """(P, 10, K, K): cues to a box's mask. None says what a token shows.

    Masks of base classes alone would teach that whatever looks like a novel class is background.
    """

    def __init__(self, *, output_size: int = 14, stride: int = 14) -> None:
        super().__init__(stride)
        self.output_size = output_size

    def extract(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        units, size = F.normalize(tokens, dim=2), tokens.shape[:2]
        rows, columns = bin_weights(boxes, self.output_size, *size)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(dim=1)[:, None, None]
        inside = rows.mean(dim=1)[:, :, None] * columns.mean(dim=1)[:, None] * areas
        votes = pool_own(lookalike_votes(units, inside), rows, columns)
        affinity = pool_own(_affinity(units, tokens, boxes), rows, columns)
        # What matters is which bins score higher than the box's others.
        ranked = torch.cat([votes, affinity[:, :2] - affinity[:, 2:], affinity[:, :1]], dim=1)
        ranked = F.layer_norm(ranked, ranked.shape[2:], eps=1e-3)
        return torch.cat([ranked, 4 * votes - 2, 4 * affinity[:, 1:2] - 2], dim=1)
