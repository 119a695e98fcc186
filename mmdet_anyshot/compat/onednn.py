"""oneDNN's fused matrix products, which PyTorch ships as operators but wraps in no function."""

import torch
from torch import Tensor


def sigmoid_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """``sigmoid(x @ weight.T + bias)``, rounded to the type of ``x`` only at the end."""
    weight = weight.contiguous()  # or oneDNN takes its reference kernel, 2,000 times as slow
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, 'sigmoid', [], '')


class PackedWeight:
    """int8 (outputs, inputs) in oneDNN's layout, with a scale for each output."""

    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        self._weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self._scales, self._zeros = scales, torch.zeros(len(scales), dtype=torch.long)

    def linear(
        self, x: Tensor, scale: float, zero: int, bias: Tensor, dtype: torch.dtype, gelu: bool
    ) -> Tensor:
        """Of ``scale * (x - zero)``, where ``x`` is uint8."""
        weight = self._weight, self._scales, self._zeros
        activation: tuple = ('gelu', [], 'none') if gelu else ('none', [], '')
        return torch.ops.onednn.qlinear_pointwise.default(
            x, scale, zero, *weight, bias, 1.0, 0, dtype, *activation
        )
