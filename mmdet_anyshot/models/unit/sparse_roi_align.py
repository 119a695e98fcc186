"""RoIAlign as a sparse matrix, so that some of its bins can be had without the others.

It equals stock RoIAlign, but skips the bins that go unread where a strided convolution follows.

Shapes: P RoIs, K bins a side, B photos of H x W cells, D channels.
"""

import torch
from mmcv.ops import RoIAlign
from torch import Tensor
from torch.nn import functional as F


def _axis_taps(
    start: Tensor, end: Tensor, bins: int, cells: int, samples: int
) -> tuple[Tensor, Tensor]:
    """The weights and the cells, each (P, K, taps), that make up each bin along one axis."""
    size = ((end - start) / bins)[:, None, None]
    count = torch.full_like(size, samples) if samples > 0 else size.ceil()
    bin_numbers, turns, centres = (
        torch.arange(n, device=start.device) for n in (bins, max(int(count.max()), 1), cells)
    )
    points = start[:, None, None] + size * (bin_numbers[:, None] + (turns + 0.5) / count.clamp(1))
    counted = (turns < count) & (points >= -1) & (points <= cells)
    tents = (1 - (points.clamp(0, cells - 1)[..., None] - centres).abs()).clamp(min=0)
    weights = (tents * counted[..., None]).sum(dim=2) / count.clamp(1)
    return weights.topk(int((weights > 0).sum(dim=2).max()), dim=2)


def sparse_roi_align(grids: Tensor, rois: Tensor, layer: RoIAlign, step: int = 1) -> Tensor:
    """Every ``step``-th bin of what an aligned, averaging ``layer`` makes of (B, H, W, D).

    The result is (P, D, K / step, K / step), with channels last in memory.
    """
    (height, width), (down, across) = grids.shape[1:3], layer.output_size
    left, top, right, bottom = (rois[:, 1:] * layer.spatial_scale - 0.5).unbind(dim=1)
    row_weights, rows = (
        taps[:, ::step, None, :, None]
        for taps in _axis_taps(top, bottom, down, height, layer.sampling_ratio)
    )
    column_weights, columns = (
        taps[:, None, ::step, None, :]
        for taps in _axis_taps(left, right, across, width, layer.sampling_ratio)
    )
    weights = row_weights * column_weights
    cells = (rois[:, 0].long().reshape(-1, 1, 1, 1, 1) * height + rows) * width + columns
    used = weights > 0
    lengths = used.sum(dim=(3, 4))
    bins = F.embedding_bag(
        cells[used],
        grids.flatten(0, 2),
        lengths.flatten().cumsum(0) - lengths.flatten(),
        mode='sum',
        per_sample_weights=weights[used],
    )
    return bins.unflatten(0, lengths.shape).permute(0, 3, 1, 2)
