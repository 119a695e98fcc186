"""A padded 3x3 convolution of many small maps, by Winograd's minimal filtering.

A 7x7 map takes 121 products for each pair of channels, not 441. PyTorch has this only on GPUs.
Shapes: P maps of H x W cells, D channels in and E out, N products.
"""

from functools import cache

import torch
from torch import Tensor

_TILE = 4  # longer tiles need fewer products, but lose digits
_POINTS = (0, 1, -1, 0.5, -2)


def _values(tile: int, terms: int) -> Tensor:
    """From a polynomial's ``terms`` coefficients to its values at tile + 1 points and infinity."""
    finite = torch.tensor(_POINTS[: tile + 1], dtype=torch.float64)[:, None] ** torch.arange(terms)
    return torch.cat([finite, torch.eye(terms, dtype=torch.float64)[-1:]])


@cache
@torch.inference_mode(False)
def _transforms(side: int) -> tuple[Tensor, Tensor, Tensor]:
    """Along one axis: of the input (N, side), of the filter (N, 3) and of the output (side, N)."""
    inputs, filters, outputs = [], [], []
    for start in range(0, side, _TILE):
        tile = min(_TILE, side - start)
        window = torch.eye(side + 2, dtype=torch.float64)[start : start + tile + 2, 1:-1]
        inputs.append(_values(tile, tile + 2).inverse().T @ window)
        filters.append(_values(tile, 3))
        outputs.append(_values(tile, tile).T)
    return torch.cat(inputs), torch.cat(filters), torch.block_diag(*outputs)


class WinogradConv:
    """``conv2d(x, weight, bias, padding=1)`` for maps of one ``size``, with channels last."""

    def __init__(self, weight: Tensor, bias: Tensor, size: tuple[int, int]) -> None:
        self.inputs, filters, self.outputs = (
            torch.kron(*pair).to(weight) for pair in zip(*map(_transforms, size), strict=True)
        )
        taps = weight.permute(2, 3, 1, 0)
        self.filters = (filters @ taps.reshape(9, -1)).unflatten(1, taps.shape[2:])  # (N, D, E)
        self.bias, self.size = bias, size

    def __call__(self, x: Tensor) -> Tensor:
        cells = x.permute(0, 2, 3, 1).flatten(1, 2)
        products = (self.inputs.expand(len(x), -1, -1) @ cells).transpose(0, 1) @ self.filters
        y = torch.baddbmm(self.bias, self.outputs.expand(len(x), -1, -1), products.transpose(0, 1))
        return y.unflatten(1, self.size).permute(0, 3, 1, 2)
