"""The arithmetic in which an encoder runs, and which of them is the fastest on a device."""

from dataclasses import dataclass
from functools import partial

import torch

from mmdet_anyshot.compat.device import has_fast_bf16, processor_has
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.dinov2 import Dinov2, Kernels, Weights, exact_attention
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
    vnni: bool

    @property
    def name(self) -> str:
        return f'int8{"" if self.vnni else " without VNNI"} and {self.dtype}'

    def build(self, weights: Weights, settings: dict) -> Dinov2:
        linear = partial(Int8Linear, dtype=self.dtype, vnni=self.vnni)
        attention = fused_attention if self.vnni else exact_attention  # whichever is faster there
        network = Dinov2(weights, settings, Kernels(linear, attention))
        network(calibration_picture(_CALIBRATION_PATCHES * network.patch_size), layers=[0])
        return network


type Backend = FloatBackend | Int8Backend


def choose_backend(precision: str, device: torch.device) -> Backend:
    if precision not in PRECISIONS:
        raise AnyShotError(f'precision is {precision!r}; use one of {list(PRECISIONS)}.')
    if precision in ('float32', 'bfloat16'):
        return FloatBackend(getattr(torch, precision))
    fastest_float = torch.bfloat16 if has_fast_bf16(device) else torch.float32
    if device.type == 'cpu' and processor_has('avx2') and torch.backends.mkldnn.is_available():
        return Int8Backend(fastest_float, vnni=processor_has('avx512_vnni', 'avx_vnni'))
    if precision == 'int8':
        raise AnyShotError("The precision 'int8' needs an x86 processor with AVX2; use 'auto'.")
    return FloatBackend(fastest_float)
