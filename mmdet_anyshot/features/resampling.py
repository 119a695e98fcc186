"""What Pillow and OpenCV do to a photo on its way to the encoder, in operations that ONNX has.

Pixels are uint8 (height, width, 3), and come out within a level of theirs. Lengths are float64.
"""

import torch
from torch import Tensor


def _steps(count: Tensor) -> Tensor:
    return torch.arange(count.long().item()).double()


def _sampled(rows: Tensor, at: Tensor) -> Tensor:
    """Linear interpolation between the rows."""
    last = at.new_full((), rows.shape[0] - 1)
    at = at.clamp(min=0).minimum(last)
    lower, upper = (rows.index_select(0, near.long()) for near in (at.floor(), at.ceil()))
    return lower + (upper - lower) * (at - at.floor()).float()[:, None, None]


def _averaged(rows: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """The mean of the rows between each start and its end, which may split a row."""
    sums = torch.cat([rows.new_zeros(1, *rows.shape[1:]), rows.cumsum(dim=0)])
    return (_sampled(sums, ends) - _sampled(sums, starts)) / (ends - starts).float()[:, None, None]


def _as_pixels(levels: Tensor) -> Tensor:
    return (levels + 0.5).clamp(0, 255).byte()


def size_of(pixels: Tensor) -> Tensor:
    """Width and height."""
    return torch.stack([torch.full((), pixels.shape[axis]) for axis in (1, 0)]).double()


def reduced(pixels: Tensor, min_pixels: int) -> Tensor:
    """Shrunk by a whole factor, as ``read_photo`` does."""
    width, height = size_of(pixels).unbind()
    factor = (width * height / width.new_tensor(min_pixels)).sqrt().floor().clamp(min=1)
    levels = pixels.float()
    for length in (height, width):
        starts = _steps((length / factor).ceil()) * factor
        levels = _averaged(levels, starts, (starts + factor).minimum(length)).transpose(0, 1)
    return _as_pixels(levels)


def resized_to_tokens(pixels: Tensor, window: Tensor, tokens: int, patch_size: int) -> Tensor:
    """The part in ``window`` (4,), as ``ResizeToTokens`` makes it."""
    size = window[2:] - window[:2]
    zoom = (size.new_tensor(tokens) / (size[0] * size[1])).sqrt()
    wanted = (size * zoom).round().clamp(min=1) * patch_size
    shrinks = wanted[0] * wanted[1] < size[0] * size[1]
    for axis, side in enumerate((1, 0)):
        pixels = pixels.index_select(axis, (window[side] + _steps(size[side])).long())
    levels = pixels.float()
    for side in (1, 0):
        steps, step = _steps(wanted[side]), size[side] / wanted[side]
        area = _averaged(levels, steps * step, (steps + 1) * step)
        levels = area.where(shrinks, _sampled(levels, (steps + 0.5) * step - 0.5)).transpose(0, 1)
    return _as_pixels(levels)
