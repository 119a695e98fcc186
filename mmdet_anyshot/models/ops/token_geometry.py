"""Where tokens lie, and how centrally in boxes. Shapes: T tokens, G boxes."""

import torch
from torch import Tensor

_MIN_SIZE = 1.5  # tokens


def token_centres(grid: Tensor) -> Tensor:
    """(T, 2): x and y of the centres of a grid whose first two axes are rows and columns."""
    rows, columns = (torch.arange(grid.shape[axis], device=grid.device) for axis in (0, 1))
    return (
        torch.stack(torch.meshgrid(rows, columns, indexing='ij')[::-1], dim=2).flatten(0, 1) + 0.5
    )


def centrality(points: Tensor, boxes: Tensor, min_size: float = _MIN_SIZE) -> Tensor:
    """(T, G): 1 at a box's centre, falling to 0 at its edge. Small boxes grow to reach a point."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = (boxes[:, 2:] - boxes[:, :2]).clamp(min=min_size) / 2
    return (1 - (points[:, None] - centres).abs() / reach).clamp(min=0).prod(dim=2)
