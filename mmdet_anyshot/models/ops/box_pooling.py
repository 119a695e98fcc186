"""RoIAlign in the limit of infinitely many samples, as two small matrix products.

Unlike stock RoIAlign, it can pool a map of its own for each box, and stored heads learned on it.

Shapes: P boxes, K bins a side, H x W cells, D channels. Boxes are in cells; outside the map is 0.
"""

import torch
from torch import Tensor


def _axis_weights(start: Tensor, end: Tensor, bins: int, cells: int) -> Tensor:
    """(P, K, cells): each cell's share in each bin's mean of the linearly interpolated map."""
    step = ((end - start) / bins).clamp(min=1e-2)[:, None]
    edges = start[:, None] + step * torch.arange(bins + 1, device=start.device)
    offset = (edges[..., None] - (torch.arange(cells, device=start.device) + 0.5)).clamp(-1, 1)
    area = offset - offset * offset.abs() / 2  # under a cell's tent, up to the edge
    return (area[:, 1:] - area[:, :-1]) / step[..., None]


def bin_weights(boxes: Tensor, bins: int, height: int, width: int) -> tuple[Tensor, Tensor]:
    """The weights of rows (P, K, H) and of columns (P, K, W)."""
    left, top, right, bottom = boxes.unbind(dim=1)
    return _axis_weights(top, bottom, bins, height), _axis_weights(left, right, bins, width)


def pool_bins(grid: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """(H, W, D) -> (P, D, K, K)."""
    by_row = torch.einsum('pih,hwd->piwd', rows, grid)
    return torch.einsum('pjw,piwd->pdij', columns, by_row)


def pool_own(maps: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Maps that differ for each box: (P, N, H, W) -> (P, N, K, K)."""
    return rows[:, None] @ maps @ columns[:, None].mT


def box_means(grid: Tensor, boxes: Tensor) -> Tensor:
    """(H, W, D) -> (P, D)."""
    rows, columns = bin_weights(boxes, 1, *grid.shape[:2])
    return (rows.transpose(1, 2) * columns).flatten(1) @ grid.flatten(0, 1)


def zoomed(boxes: Tensor, factor: float) -> Tensor:
    """Boxes scaled about their centres."""
    margin = (boxes[:, 2:] - boxes[:, :2]) * (factor - 1) / 2
    return boxes + torch.cat([-margin, margin], dim=1)
