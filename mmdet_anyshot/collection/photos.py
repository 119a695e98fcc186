"""Photos as cameras save them. Sizes and boxes always refer to the photo as displayed."""

import math
import os
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.errors import AnyShotError

pi_heif.register_heif_opener()

# Camera raw files are among these so that they are reported as unreadable, not passed over.
SUFFIXES = frozenset(
    {'.jpg', '.jpeg', '.jfif', '.png', '.webp', '.bmp', '.gif', '.tif', '.tiff', '.avif', '.heic'}
    | {'.heif', '.dng', '.cr2', '.cr3', '.nef', '.arw', '.raf', '.orf', '.rw2'}
)
_QUARTER_TURNS = (5, 6, 7, 8)  # values of EXIF's orientation


class UnreadablePhoto(AnyShotError):
    """One photo is lost; the job can go on without it."""


def files_in(folder: Path, suffixes: frozenset[str] | set[str]) -> list[Path]:
    """All such files at any depth, sorted, but for hidden ones and those that archivers add."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders
            if not name.startswith(('.', '__MACOSX', '@eaDir'))
            and not here.is_relative_to((here / name).resolve())  # a link back up
        ]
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


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps a plain TIFF into memory and scrambles it if it is rotated.
        with open(path, 'rb') as file, warnings.catch_warnings():
            warnings.simplefilter('ignore', Image.DecompressionBombWarning)
            yield Image.open(file)
    except Image.DecompressionBombError as error:
        raise UnreadablePhoto(f'{path}: {error} Shrink it or cut it into tiles.') from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = 'unknown format' if isinstance(error, UnidentifiedImageError) else error
        raise UnreadablePhoto(
            f'{path} is not a readable photo ({cause}). Copy it again, or save it as JPEG.'
        ) from error


def _displayed_size(image: Image.Image) -> tuple[int, int]:
    # Pillow turns a TIFF itself, and reports its size as turned.
    turned = image.format != 'TIFF' and (
        image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    )
    return image.size[::-1] if turned else image.size


def photo_size(path: str | Path) -> tuple[int, int]:
    """Width and height."""
    with _opened(path) as image:
        return _displayed_size(image)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(('I', 'F')):
        # Pillow would clip these. Instruments often fill only 12 of the 16 bits.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(min=0)
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        image = Image.fromarray((values * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new('RGBA', image.size, 'white'), image.convert('RGBA'))
    return image.convert('RGB')


def read_photo(
    path: str | Path, least_pixels: int | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """The photo in RGB, and its full size. It comes only as finely as is asked for."""
    with _opened(path) as image:
        size = _displayed_size(image)
        if least_pixels:
            zoom = math.sqrt(least_pixels / math.prod(size))
            image.draft(None, (math.ceil(image.width * zoom), math.ceil(image.height * zoom)))
        ImageOps.exif_transpose(image, in_place=True)
        photo = _as_rgb(image)
    factor = math.isqrt(math.prod(photo.size) // least_pixels) if least_pixels else 0
    return photo.reduce(max(factor, 1)), size


def _parts(name: str) -> tuple[str, ...]:
    text = unicodedata.normalize('NFC', name).strip().replace('\\', '/').casefold()
    return tuple(part for part in text.split('/') if part not in ('', '.'))


class PhotoIndex:
    """Finds the photo that a label file means, though its folders, case or suffix differ."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = set(names)
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            for parts in (_parts(name), _parts(os.path.splitext(name)[0])):
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(name)

    def find(self, listed: str, place: str) -> str | None:
        if listed in self.names:
            return listed
        stem, suffix = os.path.splitext(listed.strip())
        for parts in map(_parts, [listed, stem] if suffix.lower() in SUFFIXES else [listed]):
            for start in range(len(parts)):
                found = self._by_ending.get(parts[start:], [])
                whole = [name for name in found if len(_parts(name)) == len(parts) - start]
                if len(found := whole or found) == 1:
                    return found[0]
                if found:
                    raise AnyShotError(
                        f'{place}: {listed!r} could be any of {quoted(found, 4)}. Give its folder '
                        'and its suffix too.'
                    )
        return None
