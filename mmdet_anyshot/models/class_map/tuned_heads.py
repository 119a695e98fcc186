"""Which copy of a head serves which class."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class TunedHeads(nn.Module):
    """The shared head, and its fine-tuned copies. Tuning some classes never moves the others."""

    head_of: Tensor  # for each label: 0 shared, 1 tuned, and from 2 on those tuned before

    def __init__(self, shared: nn.Module, num_classes: int) -> None:
        super().__init__()
        self.shared: Any = shared
        self.tuned: Any = copy.deepcopy(shared)
        self.earlier = nn.ModuleList()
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

    def each(
        self, run: Callable[..., Sequence[Tensor]], rows: Tensor, numbers: Tensor, at_once: int
    ) -> list[Tensor]:
        """``run(head, rows)``, with each of the ``rows`` given to the head of its number."""
        heads = self._heads()
        if torch.compiler.is_exporting():  # a graph cannot skip the heads that a photo can spare
            options = zip(*(run(head, rows) for head in heads), strict=True)
            own = torch.arange(rows.shape[0])
            return [torch.stack(outputs)[numbers, own] for outputs in options]
        groups = [
            (heads[number], some)
            for number in numbers.unique().tolist()
            for some in (numbers == number).nonzero()[:, 0].split(at_once)
        ]
        back = torch.cat([some for _, some in groups]).argsort()
        parts = zip(*(run(head, rows[some]) for head, some in groups), strict=True)
        return [torch.cat(outputs)[back] for outputs in parts]

    def forward(self, tokens: Tensor, maps: Tensor, labels: Tensor) -> list[Tensor]:
        """As ``MapBoxHead``, each map through the head of its label."""
        return self.each(lambda head, own: head(tokens, own), maps, self.head_of[labels], 16)
