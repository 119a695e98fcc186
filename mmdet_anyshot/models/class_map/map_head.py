"""The weak detector of the class-map recipe: a linear classifier of tokens.

Shapes: T tokens, C classes, D channels.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.class_map.map_losses import everyday_logits
from mmdet_anyshot.models.class_map.token_statistics import TokenStatistics
from mmdet_anyshot.models.ops.precision import in_float32

_FIRST_LOGIT = -4.0
_BIAS_PACE = 3.0  # Adam moves all weights alike, and the bias has the furthest to go


@MODELS.register_module()
class ClassMapHead(nn.Module):
    """One row of weights for each class. No row depends on another, so classes can be added.

    The weights lie along the tokens' principal axes, where Adam needs far fewer steps.

    Args:
        learning: The labels whose rows train. The others get no gradient.
    """

    learns: Tensor
    allowance: Tensor

    def __init__(self, *, in_channels: int, num_classes: int, learning: Sequence[int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(num_classes, in_channels))
        self.bias = nn.Parameter(torch.zeros(num_classes))
        self.register_buffer('allowance', torch.zeros(num_classes))
        learns = torch.zeros(num_classes, dtype=torch.bool)
        learns[list(learning)] = True
        self.register_buffer('learns', learns, persistent=False)

    def _rows(self) -> tuple[Tensor, Tensor]:
        weight = torch.where(self.learns[:, None], self.weight, self.weight.detach())
        bias = torch.where(self.learns, self.bias, self.bias.detach())
        return weight, _FIRST_LOGIT + _BIAS_PACE * bias

    @in_float32
    def forward(self, tokens: Tensor, statistics: TokenStatistics) -> Tensor:
        """The last layer's standardised tokens (T, D) -> maps (C, T)."""
        weight, bias = self._rows()
        return torch.addmm(bias[:, None], weight @ statistics.axes.T, tokens.T)

    @torch.no_grad()
    def allow_current_spread(self, statistics: TokenStatistics) -> None:
        """A class that is known to be common in everyday photos may stay so."""
        self.allowance.copy_(everyday_logits(*self._rows(), statistics.variances).clamp(min=0))

    @in_float32
    def contrast_loss(self, tags: Tensor, statistics: TokenStatistics) -> Tensor:
        """Keeps the classes in a photo rare among everyday tokens, as photos without them would."""
        everyday = everyday_logits(*self._rows(), statistics.variances)
        return (F.softplus(everyday - self.allowance) * (tags == 1)).sum()
