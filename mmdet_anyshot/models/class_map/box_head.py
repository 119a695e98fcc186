"""Boxes from a class's map, by weights that all classes share.

Shapes: K class maps of one photo, T = H x W tokens, L backbone layers of D channels.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.class_map.object_attention import (
    AFFINITY_CHANNELS,
    ObjectAttention,
    map_peaks,
)
from mmdet_anyshot.models.ops.token_affinity import neighbour_affinity
from mmdet_anyshot.models.ops.token_geometry import token_centres


def _map_cues(maps: Tensor) -> Tensor:
    """(K, T, 1) -> (K, T, 4): the map at several levels, one of them relative to its peak."""
    relative = ((maps - map_peaks(maps)) / 3).exp().clamp(max=2)
    levels = [maps.sigmoid(), (maps / 8).clamp(-1.5, 1.5), relative, (maps / 2 + 2).sigmoid()]
    return 2 * torch.cat(levels, dim=2)


def _edge_cues(units: Tensor) -> Tensor:
    """(N, H, W, E) unit vectors -> (H, W, 4N): the cosines with the four neighbours."""
    below, right = neighbour_affinity(units).unbind(dim=3)
    above, left = F.pad(below[:, :-1], (0, 0, 1, 0)), F.pad(right[:, :, :-1], (1, 0))
    return 4 * torch.cat([below, above, right, left]).permute(1, 2, 0) - 2


@MODELS.register_module()
class MapBoxHead(nn.Module):
    """Each token predicts the box of the object of that class that it lies on, and its quality.

    The head is never told which class a map is of, so what it learns on base classes serves all.

    Args:
        content: How many channels say what a token shows. The rest see only affinity.
        dilations: For each round, that of the convolution before its ``ObjectAttention``.
    """

    def __init__(
        self,
        *,
        in_channels: int,
        num_layers: int,
        channels: int = 48,
        content: int = 16,
        dilations: Sequence[int] = (1, 2, 1),
    ) -> None:
        super().__init__()
        rounds, self.content = len(dilations), content
        self.project = nn.Linear(
            num_layers * in_channels, content + rounds * AFFINITY_CHANNELS, bias=False
        )
        self.from_map = nn.Linear(4, channels)
        self.from_tokens = nn.Linear(content + 4 * (num_layers + rounds), channels)
        self.convs = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=step, dilation=step) for step in dilations
        )
        self.attentions = nn.ModuleList(
            ObjectAttention(channels, reach=float(turn > 0)) for turn in range(rounds)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(2 * rounds + 1))
        self.hidden, self.predictor = nn.Linear(channels, channels), nn.Linear(channels, 5)
        with torch.no_grad():
            self.predictor.weight *= 0.1
            self.predictor.bias[0] = -2

    def forward(self, tokens: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised (H, W, L, D) and (K, T) -> quality logits (K, T) and boxes (K, T, 4)."""
        size, maps = (tokens.shape[0], tokens.shape[1]), maps[..., None]
        projected = self.project(tokens.flatten(2)).float()
        affinity = projected[..., self.content :].reshape(*size, -1, AFFINITY_CHANNELS)
        affinity, units = (F.normalize(v, dim=3).permute(2, 0, 1, 3) for v in (affinity, tokens))
        cues = torch.cat(
            [projected[..., : self.content], _edge_cues(units), _edge_cues(affinity)], 2
        )
        x = self.from_map(_map_cues(maps)).float() + self.from_tokens(cues).flatten(0, 1)
        middle = token_centres(tokens).mean(dim=0)
        centres = positions = token_centres(tokens) - middle
        for turn, (conv, attention) in enumerate(zip(self.convs, self.attentions, strict=True)):
            grid = self.norms[2 * turn](x).relu().reshape(-1, *size, conv.in_channels)
            x = x + conv(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
            update, centres, spread = attention(
                self.norms[2 * turn + 1](x), affinity[turn].flatten(0, 1), maps, positions, centres
            )
            x = x + update
        outputs = self.predictor(self.hidden(self.norms[-1](x)).relu()).float()
        # An even patch reaches 1.7 standard deviations from its centre; the head corrects that.
        reach = 2 * torch.cat([-spread, spread], dim=2) * (outputs[..., 1:] / 2).clamp(max=3).exp()
        return outputs[..., 0], (centres + middle).repeat(1, 1, 2) + reach
