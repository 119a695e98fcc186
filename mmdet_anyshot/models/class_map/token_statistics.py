"""How tokens vary over everyday photos, measured once before training.

Shapes: T tokens, L backbone layers of D channels each.
"""

import torch
from torch import Tensor, nn


class TokenStatistics(nn.Module):
    """Each layer's mean and size, and the principal axes of the last layer."""

    mean: Tensor
    scale: Tensor
    axes: Tensor
    variances: Tensor
    measured: Tensor

    def __init__(self, layers: int, channels: int) -> None:
        super().__init__()
        self.register_buffer('mean', torch.zeros(layers, channels))
        self.register_buffer('scale', torch.ones(layers, 1))
        self.register_buffer('axes', torch.eye(channels))
        self.register_buffer('variances', torch.ones(channels))
        self.register_buffer('measured', torch.tensor(False))

    @torch.no_grad()
    def measure(self, tokens: Tensor) -> None:
        """From a sample, (T, L, D)."""
        self.mean.copy_(tokens.mean(dim=0))
        self.scale.copy_(tokens.var(dim=0).mean(dim=1, keepdim=True).sqrt().clamp(min=1e-6))
        variances, axes = torch.linalg.eigh(self(tokens)[:, -1].T.cov().double())
        self.variances.copy_(variances.clamp(min=0))
        self.axes.copy_(axes)
        self.measured.fill_(True)

    def forward(self, tokens: Tensor) -> Tensor:
        """(..., L, D), centred and of unit variance on average."""
        return (tokens - self.mean).div_(self.scale)
