"""A transformer's two costly operations, made quick on x86 processors.

Shapes: T tokens of I input channels, A heads of D channels.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from mmdet_anyshot.compat.onednn import PackedWeight, sigmoid_linear
from mmdet_anyshot.features.dinov2 import Linear

_GELU_MINIMUM = -0.171
_LEVELS = 250  # of 256: the rest absorb the rounding of bfloat16, so that nothing wraps round
_TINY = 1e-12
_LARGEST_WEIGHT = 127
_LOGIT_SHIFT = -70  # float32 and bfloat16 reach down to exp(-87)
_SMALL_SIGMOID = 0.004  # up to here it is the exponential, as closely as bfloat16 can tell
_QUERIES_AT_ONCE = 1024  # keeps memory linear in the tokens


def calibration_picture(side: int) -> Tensor:
    """RGB noise at all scales. Which channels run high depends far more on weights than photos."""
    generator = torch.Generator().manual_seed(0)
    octaves = (torch.randn(1, 3, n, n, generator=generator) for n in (2, 5, 13, 37, side))
    return sum((30 * F.interpolate(octave, side) for octave in octaves), torch.tensor(128))[
        0
    ].clamp(0, 255)


def _row_peaks(matrix: Tensor) -> Tensor:
    return matrix.amax(dim=1).maximum(-matrix.amin(dim=1))


class Int8Linear(Linear):
    """Weights have a scale for each output, and each input gets its own scale, so none is clipped.

    The first input calibrates it: channels that run high there are shrunk, and their weights grow
    to match (SmoothQuant, Xiao et al., 2023). The result is in ``dtype``.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor, *, dtype: torch.dtype, vnni: bool, **gelu: bool
    ) -> None:
        super().__init__(weight, bias, **gelu)
        self.dtype, self.vnni = dtype, vnni
        self.packed: PackedWeight | None = None

    def _calibrate(self, x: Tensor) -> PackedWeight:
        peaks = x.abs().amax(dim=0).float()
        # A channel that is silent here may not be so on a photo.
        self.smoothing = peaks.clamp(min=peaks.median() + _TINY).rsqrt()
        weight = self.weight / self.smoothing
        del self.weight
        largest = _row_peaks(weight)
        if not self.vnni:  # each two neighbours' products are then summed in 16 bits
            largest = largest.maximum(_row_peaks(weight[:, ::2] + weight[:, 1::2]))
        scales = largest / _LARGEST_WEIGHT + _TINY
        return PackedWeight(weight.div_(scales[:, None]).round_().char(), scales)

    def _channel_ranges(self, x: Tensor) -> tuple[Tensor | float, Tensor]:
        if not self.after_gelu:
            return x.amin(dim=0), x.amax(dim=0)
        # Positive floats sort as their bits do, and integers are compared five times as fast.
        bits = x.view(torch.int16 if x.itemsize == 2 else torch.int32)
        return _GELU_MINIMUM, bits.amax(dim=0).view(x.dtype)

    def forward(self, x: Tensor) -> Tensor:
        x = x if self.after_gelu else x.float()
        self.packed = self.packed or self._calibrate(x)
        lows, highs = (bound * self.smoothing for bound in self._channel_ranges(x))
        low, high = min(float(lows.min()), 0), max(float(highs.max()), _TINY)
        scale = (high - low) / _LEVELS
        zero = math.ceil(-low / scale) + 1
        factors = (self.smoothing / scale).to(x.dtype)
        levels = torch.full_like(factors, zero + 0.5).addcmul(x, factors)
        quantised = levels.short().byte()  # PyTorch's direct cast is not vectorised
        return self.packed.linear(quantised, scale, zero, self.bias, self.dtype, self.gelu)


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """(A, T, D) -> (T, A, D), for keys that are centred and scaled."""
    shift, sums, totals = keys.new_full(keys.shape[1:2], _LOGIT_SHIFT), [], []
    for head in range(len(queries)):
        weights = sigmoid_linear(queries[head], keys[head], shift)
        totals.append(weights.sum(dim=1))
        sums.append(weights @ values[head])
    total = torch.stack(totals, dim=1).float()
    attended = torch.stack(sums, dim=1).float().div_(total[..., None])
    for sharp in (total.amax(dim=0) > _SMALL_SIGMOID).nonzero():  # about one head in 70
        query, key, value = (part[None, sharp].float() for part in (queries, keys, values))
        exact = F.scaled_dot_product_attention(query, key, value, scale=1)
        attended[:, sharp] = exact[0].transpose(0, 1)
    return attended


def fused_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Softmax attention on (A, T, D), with no pass over the logits to take their exponential.

    oneDNN can fuse a sigmoid into a product, and far below zero the sigmoid is the exponential.
    Softmax ignores a shift. Centred keys put each query's largest logit at 0 or above, so it never
    vanishes; where it is too large, the head is computed again in the usual way.
    """
    centred = keys - keys[:, ::16].mean(dim=1, keepdim=True)
    keys = centred.mul_(keys.shape[2] ** -0.5).contiguous()
    chunks = queries.contiguous().split(_QUERIES_AT_ONCE, dim=1)
    return torch.cat([_attend(chunk, keys, values) for chunk in chunks]).transpose(0, 1)
