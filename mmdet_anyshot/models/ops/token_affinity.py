"""Cues to an object's extent from how tokens resemble each other, not from what they show.

They mean the same on every class, so a head that learns them on base classes can use them on novel
ones. Shapes: B photos, H x W tokens, D channels. Padding is all zeros.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from mmdet_anyshot.models.ops.precision import in_float32

_MIN_COSINES = (0.2, 0.4, 0.6)
_NEARBY = 5.0  # tokens
REGION_CUES = 2 * len(_MIN_COSINES) * 5


def pooled(grid: Tensor, size: int) -> Tensor:
    """Means of ``size`` x ``size`` blocks, counting zeros past the edge as a padded batch would."""
    if size == 1:
        return grid
    blocks = F.avg_pool2d(grid.permute(0, 3, 1, 2), size, ceil_mode=True, divisor_override=size**2)
    return blocks.permute(0, 2, 3, 1)


def neighbour_affinity(units: Tensor) -> Tensor:
    """(B, H, W, 2): the cosines of unit tokens with those below and to the right."""
    below = (units[:, :-1] * units[:, 1:]).sum(dim=3)
    right = (units[:, :, :-1] * units[:, :, 1:]).sum(dim=3)
    return torch.stack([F.pad(below, (0, 0, 0, 1)), F.pad(right, (0, 1))], dim=3)


def _centres(grid: Tensor, size: int) -> Tensor:
    rows, columns = (torch.arange(side, device=grid.device) for side in grid.shape[1:3])
    return size * (torch.cartesian_prod(rows, columns) + 0.5)


@in_float32
def region_cues(units: Tensor, pool: int) -> Tensor:
    """For each cell of ``pool`` tokens a side, where the blocks that resemble it lie.

    For three degrees of affinity, in the whole photo and nearby: the offset to their centre, their
    spread and their count. Returns (B, H / pool, W / pool, REGION_CUES).
    """
    blocks = pooled(units, 2)
    cells = units if pool == 1 else F.normalize(pooled(units, pool), dim=3)
    here, there = _centres(cells, pool), _centres(blocks, 2)
    cosines = cells.flatten(1, 2) @ F.normalize(blocks, dim=3).flatten(1, 2).mT
    nearby = (-torch.cdist(here, there).square() / (2 * _NEARBY**2)).exp()
    powers = torch.cat([torch.ones_like(there[:, :1]), there, there.square()], dim=1)
    sums = []
    for minimum in _MIN_COSINES:
        alike = (cosines - minimum).clamp_(0, 0.2)
        sums += [alike @ powers, alike.mul_(nearby) @ powers]
    mass, first, second = (5 * torch.stack(sums, dim=2)).split([1, 2, 2], dim=3)
    # A little of the cell itself keeps the means defined where nothing resembles it.
    mass = mass + 0.1
    centre, square = (
        (first + 0.1 * here[:, None]) / mass,
        (second + 0.1 * here[:, None] ** 2) / mass,
    )
    spread = (square - centre.square() + 0.5).log() / 2
    cues = torch.cat(
        [((centre - here[:, None]) / 2).asinh(), spread - 1, mass.log() / 2 - 1], dim=3
    )
    return cues.flatten(2).unflatten(1, cells.shape[1:3])


@in_float32
def lookalike_votes(units: Tensor, regions: Tensor) -> Tensor:
    """For each token of one photo, the share of its nearby lookalikes that lie in each region.

    An object's tokens have theirs inside its box; the background's reach out of it. Unit tokens
    (H, W, D) and regions (P, H, W) give (P, 3, H, W), for three degrees of affinity.
    """
    flat, positions = units.flatten(0, 1), _centres(units[None], 1)
    cosines = (flat @ flat.T).fill_diagonal_(0)
    nearby = -torch.cdist(positions, positions).square() / (2 * (2 * _NEARBY) ** 2)
    nearby = nearby.masked_fill(~flat.any(dim=1), -torch.inf)
    votes = [
        regions.flatten(1) @ (cosines / spread + nearby).softmax(dim=1).T
        for spread in (0.05, 0.1, 0.2)
    ]
    return torch.stack(votes, dim=1).unflatten(2, units.shape[:2])
