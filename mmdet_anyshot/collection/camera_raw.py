"""Camera raw files, developed by LibRaw. Pillow would open many of them as their thumbnail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import rawpy
from PIL import ExifTags, Image

RAW_SUFFIXES = frozenset(
    {'.dng', '.cr2', '.cr3', '.crw', '.nef', '.nrw', '.arw', '.sr2', '.srf', '.raf', '.orf'}
    | {'.rw2', '.rwl', '.pef', '.srw', '.3fr', '.iiq', '.erf', '.kdc', '.dcr', '.mos', '.mrw'}
)
_QUARTER_TURN = 4  # a bit of LibRaw's `flip`


def is_raw_preview(image: Image.Image) -> bool:
    """Whether Pillow has opened a raw file that goes by another suffix."""
    tags = getattr(image, 'tag_v2', {})
    is_reduced = tags.get(ExifTags.Base.NewSubfileType) == 1 and ExifTags.Base.SubIFDs in tags
    return is_reduced or ExifTags.Base.DNGVersion in tags


@contextmanager
def _opened(file: BinaryIO) -> Iterator[rawpy.RawPy]:
    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise ValueError('a camera raw file that is cut, or that LibRaw does not know') from error


def _displayed_size(raw: rawpy.RawPy) -> tuple[int, int]:
    sizes = raw.sizes
    width = round(sizes.width * max(sizes.pixel_aspect, 1))
    height = round(sizes.height / min(sizes.pixel_aspect, 1))
    return (height, width) if sizes.flip & _QUARTER_TURN else (width, height)


def raw_size(file: BinaryIO) -> tuple[int, int]:
    with _opened(file) as raw:
        return _displayed_size(raw)


def develop(file: BinaryIO, min_pixels: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """The upright photo in the camera's white balance, and its full size."""
    with _opened(file) as raw:
        width, height = _displayed_size(raw)
        half_is_enough = bool(min_pixels and width * height >= 4 * min_pixels)
        pixels = raw.postprocess(use_camera_wb=True, half_size=half_is_enough)
    return Image.fromarray(pixels.squeeze()).convert('RGB'), (width, height)
