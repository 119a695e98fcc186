"""The classes that a model knows, stored with its weights."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.prototypes import build_source


class StoredSplit(nn.Module):
    """A split that goes into checkpoints, and refuses those of another."""

    split_json: Tensor
    base_labels: Tensor
    novel_labels: Tensor

    def __init__(self, split: ClassSplit) -> None:
        super().__init__()
        self.split = split
        self.register_buffer(
            'split_json', torch.tensor([*split.as_json.encode()], dtype=torch.uint8)
        )
        for group in ('base_labels', 'novel_labels'):
            labels = torch.tensor(getattr(split, group), dtype=torch.long)
            self.register_buffer(group, labels, persistent=False)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        if (stored_split := state_dict.get(f'{prefix}split_json')) is not None:
            self.split.require_same(bytes(stored_split.tolist()).decode(), 'the checkpoint')
        super()._load_from_state_dict(state_dict, prefix, *args)


class ClassTable(StoredSplit):
    """A split and the vectors of ``names``. Both go into checkpoints.

    The source of the vectors is read at first use, and never if a checkpoint has supplied them.
    """

    stored_vectors: Tensor

    def __init__(self, split: ClassSplit, names: Sequence[str], source: dict) -> None:
        super().__init__(split)
        self.names, self.source = names, build_source(source, split.base)
        self.register_buffer('stored_vectors', torch.empty(len(names), 0))

    def look_up(self, names: Sequence[str]) -> Tensor:
        """Vectors of any names, from the source."""
        # Loading an encoder draws random numbers, which must not shift training's own.
        with torch.random.fork_rng(devices=[]), torch.autocast('cpu', enabled=False):
            return torch.tensor(self.source(names)).to(self.stored_vectors)

    def vectors(self) -> Tensor:
        """(names, D)."""
        if not self.stored_vectors.numel():
            self.stored_vectors = self.look_up(self.names)
        return self.stored_vectors

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        if (stored := state_dict.get(f'{prefix}stored_vectors')) is not None:
            self.stored_vectors = self.stored_vectors.new_empty(stored.shape)
        super()._load_from_state_dict(state_dict, prefix, *args)
