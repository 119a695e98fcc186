"""Which copy of the box head serves which class."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


class MapBoxHeads(nn.Module):
    """The shared head, and its fine-tuned copies. Tuning some classes never moves the others."""

    head_of: Tensor  # for each label: 0 shared, 1 tuned, and from 2 on those tuned before

    def __init__(self, shared: nn.Module, num_classes: int) -> None:
        super().__init__()
        self.shared, self.tuned, self.earlier = shared, copy.deepcopy(shared), nn.ModuleList()
        self.register_buffer('head_of', torch.zeros(num_classes, dtype=torch.long))

    def _heads(self) -> list[nn.Module]:
        return [self.shared, self.tuned, *self.earlier]

    def _keep_tuned(self) -> None:
        self.earlier.append(copy.deepcopy(self.tuned).requires_grad_(False))

    def finish_tuning(self) -> None:
        """The classes that were tuned keep their head, whatever is tuned next."""
        if (tuned := self.head_of == 1).any():
            self.head_of[tuned] = 2 + len(self.earlier)
            self._keep_tuned()

    def start_tuning(self, labels: Sequence[int]) -> None:
        """Give ``labels`` a copy of the newest of their heads, unless they are being tuned."""
        if (self.head_of[list(labels)] == 1).all():
            return
        self.finish_tuning()
        newest = self._heads()[int(self.head_of[list(labels)].max())]
        self.tuned.load_state_dict(newest.state_dict())
        self.head_of[list(labels)] = 1

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        while f'{prefix}earlier.{len(self.earlier)}.predictor.bias' in state_dict:
            self._keep_tuned()
        super()._load_from_state_dict(state_dict, prefix, *args)

    def forward(self, tokens: Tensor, maps: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """As ``MapBoxHead``, each map through the head of its label."""
        heads, numbers = self._heads(), self.head_of[labels]
        qualities, boxes = torch.zeros_like(maps), torch.zeros_like(maps)[..., None].repeat(1, 1, 4)
        if torch.compiler.is_exporting():  # a graph cannot skip the heads that a photo can spare
            for number, head in enumerate(heads):
                own, (quality, box) = (numbers == number)[:, None], head(tokens, maps)
                qualities, boxes = quality.where(own, qualities), box.where(own[..., None], boxes)
            return qualities, boxes
        for number in numbers.unique().tolist():
            own = numbers == number
            qualities[own], boxes[own] = heads[number](tokens, maps[own])
        return qualities, boxes
