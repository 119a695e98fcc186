"""Last layers of heads."""

from mmdet.registry import MODELS
from torch import Tensor, nn


def zero_linear(in_features: int, out_features: int) -> nn.Linear:
    layer = nn.Linear(in_features, out_features)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


@MODELS.register_module()
class CommonPlusClassLinear(nn.Linear):
    """Each class's ``per_class`` outputs are its own plus those that all classes learn together.

    A base class with few boxes then still has a skill worth borrowing.
    """

    def __init__(self, in_features: int, out_features: int, per_class: int) -> None:
        super().__init__(in_features, out_features)
        self.common = zero_linear(in_features, per_class)

    def forward(self, input: Tensor) -> Tensor:
        classes = self.out_features // self.common.out_features
        return super().forward(input) + self.common(input).tile(classes)
