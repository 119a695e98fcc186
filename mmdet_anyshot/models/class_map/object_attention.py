"""Attention that finds, for each token, the other tokens of the same object.

Shapes: K class maps of one photo, T tokens, D hidden channels, E channels of an affinity embedding.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.ops.precision import in_float32

AFFINITY_CHANNELS = 26  # with position and bias, a key is 30 wide; fused kernels want 32
_WIDTH, _MESSAGE = 32, 11
_UNIT = 8.0  # tokens; keeps squared positions near 1


class ObjectAttention(nn.Module):
    """A token attends to those that look like it, lie near it and are high on the class map.

    The mean and the spread of their positions are its guess of the object's centre and size.

    Args:
        reach: The log of how much distance counts, to begin with.
    """

    def __init__(self, channels: int, reach: float) -> None:
        super().__init__()
        self.reach = reach
        self.controls = nn.Linear(channels, 3 + _MESSAGE)
        self.merge = nn.Linear(5 + _MESSAGE, channels)

    @in_float32
    def forward(
        self, hidden: Tensor, affinity: Tensor, maps: Tensor, positions: Tensor, centres: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What to add to ``hidden`` (K, T, D), and new centres and spreads, each (K, T, 2).

        ``affinity`` (T, E) has unit rows, and ``maps`` is (K, T, 1). Nearness is between the
        tokens' current ``centres``, so that a second round parts objects that touch.
        """
        sharpness, nearness, appeal, message = self.controls(hidden).split([1, 1, 1, _MESSAGE], 2)
        sharpness, nearness = (0.5 * sharpness + 1.6).exp(), (0.7 * nearness + self.reach).exp()
        ones = torch.ones_like(appeal)
        affinity, positions, centres = (
            ones * affinity,
            ones * positions / _UNIT,
            ones * centres / _UNIT,
        )
        # Where even the best token is low, the map still says which are the likelier.
        prior = F.logsigmoid(maps - (map_peaks(maps) - 3).clamp(max=0))
        # A query times a key is: sharpness * cosine - nearness * squared distance + appeal + prior.
        queries = [sharpness * affinity, 2 * nearness * centres, -nearness, ones]
        keys = [affinity, centres, centres.square().sum(dim=2, keepdim=True), 2 * appeal + prior]
        values = [positions, positions.square(), message, 2 * maps.sigmoid()]
        joined = (torch.cat(parts, dim=2)[:, None] for parts in (queries, keys, values))
        query, key, value = (F.pad(part, (0, _WIDTH - part.shape[3])) for part in joined)
        gathered = F.scaled_dot_product_attention(query, key, value, scale=1.0)[:, 0]
        mean, square, heard = gathered[..., : 5 + _MESSAGE].split([2, 2, 1 + _MESSAGE], dim=2)
        spread = ((square - mean.square()).clamp(min=0) * _UNIT**2 + 0.1).sqrt()
        offset = (mean - positions) * _UNIT / spread
        squashed = offset / (1 + offset.square() / 4).sqrt()
        update = self.merge(torch.cat([squashed, spread.log() - 0.7, heard], dim=2))
        return 2 * update, mean * _UNIT, spread


def map_peaks(maps: Tensor) -> Tensor:
    """(K, T, 1) -> (K, 1, 1): the mean of each map's four highest logits."""
    return maps.topk(4, dim=1).values.mean(dim=1, keepdim=True)
