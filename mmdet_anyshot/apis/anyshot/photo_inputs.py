"""The forms in which a program may hand over a photo."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from torch import Tensor

from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.collection.videos import is_video
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.views import Size

type Photo = str | os.PathLike | bytes | BinaryIO | Image.Image | np.ndarray | Tensor

_CHANNELS = (1, 3, 4)
_OVERSHOOT = 0.25  # what resizing may leave beyond 0 and 1; normalising leaves far more


def is_one_photo(given: object) -> bool:
    if isinstance(given, np.ndarray | Tensor):
        return given.ndim != 4
    is_content = isinstance(given, str | bytes | bytearray | memoryview) or hasattr(given, 'read')
    return is_content or not isinstance(given, Iterable)


def name_of(photo: object) -> str:
    return Path(photo).name if isinstance(photo, str | os.PathLike) else ''


def held(photo: Any) -> Photo:
    """The photo as it is now: a camera's loop may fill the same buffer with its next frame."""
    if isinstance(photo, Tensor):
        return photo.detach().to('cpu', copy=True)
    if isinstance(photo, np.ndarray):
        return photo.copy()
    if isinstance(photo, Image.Image):
        return read_photo(photo)[0]
    if isinstance(photo, bytearray | memoryview):
        return bytes(photo)
    is_file = isinstance(photo, io.IOBase) or hasattr(photo, 'seek')
    return photo.read() if is_file else photo


def _channels_last(given: np.ndarray | Tensor) -> np.ndarray:
    """Tensors usually have their channels first and arrays last, but either may have both."""
    if isinstance(given, Tensor):
        pixels, axes = (given.float() if given.is_floating_point() else given).numpy(), (0, 2)
    else:
        pixels, axes = given, (2, 0)
    if pixels.size and pixels.ndim == 2:
        return pixels
    for axis in axes if pixels.size and pixels.ndim == 3 else ():
        if (channels := pixels.shape[axis]) in _CHANNELS:
            return pixels.squeeze(axis) if channels == 1 else np.moveaxis(pixels, axis, 2)
    raise AnyShotError(
        f'Pixels of shape {pixels.shape} are no photo. Give (height, width), or that with 1, 3 or '
        '4 channels before or after it.'
    )


def _as_image(given: np.ndarray | Tensor) -> Image.Image:
    pixels = _channels_last(given)
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    if pixels.dtype.kind not in 'biuf':
        raise AnyShotError(f'Pixels of type {pixels.dtype} are no photo. Give uint8.')
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind in 'bf' and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        pixels = (pixels.astype(np.float32).clip(0, 1) * 255).round()
    elif pixels.ndim == 2:  # an instrument's, stretched as its file would be
        return Image.fromarray(pixels.astype(np.float32))
    elif pixels.dtype == np.uint16:
        pixels = pixels >> 8
    elif not 0 <= low <= high <= 255:
        raise AnyShotError(
            f'The pixels are from {low:g} to {high:g}. Give RGB from 0 to 255, or floats from 0 '
            'to 1, before any normalising.'
        )
    return Image.fromarray(pixels.astype(np.uint8))


def decoded(photo: Photo, min_pixels: int | None = None) -> tuple[Image.Image, Size]:
    """As ``read_photo``, for a photo that is ``held``."""
    if isinstance(photo, np.ndarray | Tensor):
        return read_photo(_as_image(photo), min_pixels)
    if isinstance(photo, bytes | Image.Image):
        return read_photo(photo, min_pixels)
    if not isinstance(photo, str | os.PathLike):
        raise AnyShotError(
            f'{type(photo).__name__} is no photo. Give a path, bytes, a PIL image, an array or a '
            'tensor.'
        )
    if (path := Path(photo).expanduser()).is_dir() or is_video(path):
        raise AnyShotError(f'{photo} is a folder or a video. Pass it to Detector.stream.')
    return read_photo(path, min_pixels)
