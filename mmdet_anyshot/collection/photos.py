"""Photos as cameras save them. Sizes and boxes always refer to the photo as displayed."""

import io
import math
import os
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mmdet_anyshot.collection.camera_raw import RAW_SUFFIXES, develop, is_raw_preview, raw_size
from mmdet_anyshot.collection.deep_grey import as_8_bits
from mmdet_anyshot.errors import AnyShotError

pi_heif.register_heif_opener()

SUFFIXES = RAW_SUFFIXES.union(
    ('.jpg', '.jpeg', '.jfif', '.png', '.webp', '.bmp', '.gif', '.tif', '.tiff', '.avif'),
    ('.heic', '.heif'),
)
_UPRIGHT, _QUARTER_TURNS = 1, (5, 6, 7, 8)  # values of EXIF's orientation
# What Pillow raises on a field that is not as its format says.
_MALFORMED = (ValueError, SyntaxError, TypeError, LookupError, ArithmeticError, struct.error)


class UnreadablePhoto(AnyShotError):
    """One photo is lost; the job can go on without it."""


def files_in(folder: Path, suffixes: frozenset[str] | set[str]) -> list[Path]:
    """All such files at any depth, sorted, but for hidden ones and those that archivers add.

    A folder that several links lead to is listed once, by the path with the fewest links.
    """
    found: list[Path] = []
    visited: set[Path] = set()
    roots = [Path(folder)]
    for root in roots:  # grows by the links met
        for parent, folders, names in os.walk(root):
            if (here := Path(parent).resolve()) in visited:
                folders.clear()
                continue
            visited.add(here)
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith(('.', '__MACOSX', '@eaDir'))
                and not any(  # a link back up would bring in the folder's neighbours
                    inner.is_relative_to((here / name).resolve())
                    for inner in (here, roots[0].resolve())
                )
            )
            roots += filter(Path.is_symlink, (Path(parent, name) for name in folders))
            paths = (Path(parent, name) for name in names if not name.startswith('.'))
            found += (path for path in paths if path.suffix.lower() in suffixes)
    return sorted(found)


def find_photos(place: str | Path) -> dict[str, Path]:
    """A folder's photos by their paths within it, or one photo by its name."""
    place = Path(place).expanduser()
    if place.is_file():
        return {place.name: place}
    if not place.is_dir():
        raise AnyShotError(f'{place} does not exist. Give a folder of photos.')
    if photos := {path.relative_to(place).as_posix(): path for path in files_in(place, SUFFIXES)}:
        return photos
    raise AnyShotError(f'{place} holds no photos. Give a folder of JPEG, PNG, WebP or HEIC files.')


class _Quiet:
    """Hides Pillow's warnings. ``catch_warnings`` is global, so threads must share one."""

    def __init__(self) -> None:
        self._lock, self._readers, self._filters = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._readers += 1
            if self._readers == 1:
                self._filters.enter_context(warnings.catch_warnings())
                warnings.simplefilter('ignore', Image.DecompressionBombWarning)
                warnings.filterwarnings('ignore', module='PIL.TiffImagePlugin')  # about odd EXIF

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._filters.close()


_QUIET = _Quiet()


@contextmanager
def _decoding(path: object) -> Iterator[None]:
    try:
        with _QUIET:
            yield
    except Image.DecompressionBombError as error:
        raise UnreadablePhoto(f'{path}: {error} Shrink it or cut it into tiles.') from error
    except (OSError, EOFError, RuntimeError, *_MALFORMED) as error:
        cause = 'unknown format' if isinstance(error, UnidentifiedImageError) else error
        raise UnreadablePhoto(
            f'{path} is not a readable photo ({cause}). Copy it again, or save it as JPEG.'
        ) from error


@contextmanager
def _reading(photo: str | Path | bytes) -> Iterator[BinaryIO]:
    if isinstance(photo, bytes):
        with _decoding(f'The content of {len(photo)} bytes'):
            yield io.BytesIO(photo)
    else:
        # Given a path, Pillow maps a plain TIFF into memory and scrambles it if it is rotated.
        with _decoding(photo), open(photo, 'rb') as file:
            yield file


def _open_unless_raw(file: BinaryIO) -> Image.Image | None:
    if Path(getattr(file, 'name', '')).suffix.lower() in RAW_SUFFIXES:
        return None
    image = Image.open(file)
    return None if is_raw_preview(image) else image


def _orientation(image: Image.Image) -> int:
    """Like a viewer, this takes a photo with unreadable EXIF to be upright."""
    if image.format != 'TIFF':  # Pillow turns a TIFF itself, and reports its size as turned
        with suppress(*_MALFORMED):
            return int(image.getexif().get(ExifTags.Base.Orientation, _UPRIGHT))
    return _UPRIGHT


def _displayed_size(image: Image.Image) -> tuple[int, int]:
    return image.size[::-1] if _orientation(image) in _QUARTER_TURNS else image.size


def photo_size(path: str | Path) -> tuple[int, int]:
    """Width and height."""
    with _reading(path) as file:
        image = _open_unless_raw(file)
        return raw_size(file) if image is None else _displayed_size(image)


def _deep_grey(image: Image.Image) -> Image.Image:
    pixels, tags = np.asarray(image), getattr(image, 'tag_v2', {})
    # Pillow heeds neither of these TIFF fields at such depths.
    if tags and pixels.dtype == np.int32 and tags.get(ExifTags.Base.SampleFormat, (1,)) == (1,):
        pixels = pixels.view(np.uint32)
    zero_is_white = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    grey = Image.fromarray(as_8_bits(pixels))
    return ImageOps.invert(grey) if zero_is_white else grey


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(('I', 'F')):  # Pillow would clip these
        image = _deep_grey(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new('RGBA', image.size, 'white'), image.convert('RGBA'))
    return image.convert('RGB')


def _decode(image: Image.Image, min_pixels: int | None) -> tuple[Image.Image, tuple[int, int]]:
    size, orientation = _displayed_size(image), _orientation(image)
    if min_pixels:
        zoom = math.sqrt(min_pixels / math.prod(size))
        image.draft(None, (math.ceil(image.width * zoom), math.ceil(image.height * zoom)))
    photo = _as_rgb(image)
    # Turning writes the metadata anew, and would fail on any malformed field in it.
    photo.info.clear()
    photo.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(photo, in_place=True)
    return photo, size


def reduced(photo: Image.Image, min_pixels: int | None) -> Image.Image:
    factor = math.isqrt(math.prod(photo.size) // min_pixels) if min_pixels else 0
    return photo.reduce(factor) if factor > 1 else photo


def read_photo(
    source: str | Path | bytes | Image.Image, min_pixels: int | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """The photo in RGB, and its full size. It comes only as finely as is asked for."""
    if isinstance(source, Image.Image):
        with _decoding('The image'):
            photo, size = _decode(source, None)  # a draft would shrink the caller's own image
    else:
        with _reading(source) as file:
            image = _open_unless_raw(file)
            photo, size = develop(file, min_pixels) if image is None else _decode(image, min_pixels)
    return reduced(photo, min_pixels), size
