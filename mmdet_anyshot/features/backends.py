"""The arithmetic in which an encoder runs, and which of them is the fastest on a device."""

from dataclasses import dataclass
from functools import partial

import torch

from mmdet_anyshot.compat.device import has_fast_bf16, processor_has
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.dinov2 import Dinov2, Kernels, Weights
from mmdet_anyshot.features.int8 import Int8Linear, calibration_picture, fused_attention

PRECISIONS = ('auto', 'float32', 'bfloat16', 'int8')
_CALIBRATION_PATCHES = 12  # on a side


@dataclass(frozen=True)
class FloatBackend:
    dtype: torch.dtype

    @property
    def name(self) -> str:
        """It keys the store, so it must change whenever the tokens do."""
        return str(self.dtype)

    def build(self, weights: Weights, settings: dict) -> Dinov2:
        return Dinov2(weights, settings, Kernels()).with_blocks_in(self.dtype)


@dataclass(frozen=True)
class Int8Backend:
    """Linear layers in integers, attention in ``dtype``, and the rest in float32."""

    dtype: torch.dtype
    weight_bits: int

    @property
    def name(self) -> str:
        return f'int{self.weight_bits} and {self.dtype}'

    def build(self, weights: Weights, settings: dict) -> Dinov2:
        linear = partial(Int8Linear, dtype=self.dtype, weight_bits=self.weight_bits)
        network = Dinov2(weights, settings, Kernels(linear, fused_attention))
        network(calibration_picture(_CALIBRATION_PATCHES * network.patch_size), layers=[0])
        return network


type Backend = FloatBackend | Int8Backend


def choose_backend(precision: str, device: torch.device) -> Backend:
    if precision not in PRECISIONS:
        raise AnyShotError(f'precision is {precision!r}; use one of {list(PRECISIONS)}.')
    if precision in ('float32', 'bfloat16'):
        return FloatBackend(getattr(torch, precision))
    fastest_float = torch.bfloat16 if has_fast_bf16(device) else torch.float32
    is_x86 = device.type == 'cpu' and processor_has('avx2') and torch.backends.mkldnn.is_available()
    if is_x86 and processor_has('avx512_vnni', 'avx_vnni'):
        return Int8Backend(fastest_float, weight_bits=8)
    if precision == 'auto':
        return FloatBackend(fastest_float)
    if not is_x86:
        raise AnyShotError("The precision 'int8' needs an x86 processor with AVX2; use 'auto'.")
    # Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights overflow. The bit
    # that goes costs about a point of AP, so this is never automatic.
    return Int8Backend(fastest_float, weight_bits=7)
