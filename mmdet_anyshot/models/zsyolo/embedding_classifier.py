"""A zero-shot classifier apart from the detector: ESZSL (Romera-Paredes and Torr, ICML 2015).

Shapes: N boxes, D features, S seen classes, E prototype size.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.errors import AnyShotError


def _ridge(inputs: Tensor, targets: Tensor, strength: float) -> Tensor:
    gram = inputs.T @ inputs
    penalty = strength * gram.diagonal().mean() * torch.eye(len(gram), device=gram.device)
    return torch.linalg.solve(gram + penalty, inputs.T @ targets)


class EmbeddingClassifier(nn.Module):
    """A linear map from a box's features to the space of prototypes, fitted in closed form."""

    weight: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer('weight', torch.empty(0, 0))

    def fit(
        self, features: Tensor, seen_labels: Tensor, prototypes: Tensor, strength: float = 0.1
    ) -> None:
        """V = (X'X + gI)^-1 X'Y S (S'S + lI)^-1, with g and l relative to the diagonals."""
        targets = F.one_hot(seen_labels, len(prototypes)).double()
        by_class = _ridge(F.normalize(features.double(), dim=1), targets, strength)  # (D, S)
        self.weight = _ridge(
            F.normalize(prototypes.double(), dim=1), by_class.T, strength
        ).T.float()

    def forward(self, features: Tensor) -> Tensor:
        if not self.weight.numel():
            raise AnyShotError(
                'This checkpoint has no zero-shot classifier. tools/name_objects.py fits one.'
            )
        return F.normalize(features, dim=1) @ self.weight

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        self.weight = self.weight.new_empty(state_dict.get(f'{prefix}weight', self.weight).shape)
        super()._load_from_state_dict(state_dict, prefix, *args)
