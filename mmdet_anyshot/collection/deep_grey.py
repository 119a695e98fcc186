"""Grey images of more than 8 bits, brought to 8 as an instrument's viewer would show them."""

import cv2
import numpy as np

_USUAL_WHITES = (1, 255, 4095, 65535)  # instruments often fill only 12 of the 16 bits
_TAIL_PERCENT = 0.1
_FILL_GAP = 10  # a value this many times the others' range away from them stands for "no data"
_MAX_SAMPLES = 1_000_000


def _without_fill(values: np.ndarray) -> np.ndarray:
    for fill in (values.min(), values.max()):
        rest = values[values != fill]
        if rest.size and 0 < _FILL_GAP * np.ptp(rest) < np.abs(rest - fill).min():
            values = rest
    return values


def _content_range(values: np.ndarray) -> tuple[float, float]:
    """The darkest and the brightest value, leaving out hot pixels and fill."""
    # The median drops lone pixels and keeps small objects, which percentiles cannot tell apart.
    smooth = cv2.medianBlur(values, 3)
    darkest, brightest = float(smooth.min()), float(smooth.max())
    if darkest == brightest:
        return float(values.min()), float(values.max())
    sample = smooth.ravel()[:: 1 + smooth.size // _MAX_SAMPLES].astype(float)
    low, high = np.percentile(_without_fill(sample), (_TAIL_PERCENT, 100 - _TAIL_PERCENT))
    if not (spread := high - low):
        return darkest, brightest
    # Whatever is far outside the bulk stays apart from it, but does not flatten it.
    return max(darkest, low - spread / 2), min(brightest, high + spread / 2)


def as_8_bits(pixels: np.ndarray) -> np.ndarray:
    """An image that fills half of a usual range keeps its brightness. Any other is stretched."""
    known = np.isfinite(pixels)
    if not known.any():
        return np.zeros(pixels.shape, np.uint8)
    # Centred first, as float32 would round away a narrow range of large integers.
    centre = float(np.percentile(pixels[known], 50, method='lower'))
    values = np.where(known, pixels - np.float64(centre), 0).astype(np.float32)
    low, high = _content_range(values)
    white = next((top for top in _USUAL_WHITES if high + centre <= top), high + centre)
    if low == high or (low + centre >= 0 and high - low >= white / 2):
        low, high = -centre, white - centre
    levels = (values.clip(low, high) - low) * (255 / (high - low))
    return np.where(known, levels.round(), 0).astype(np.uint8)
