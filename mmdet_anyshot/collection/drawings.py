"""Our drawings sign themselves, so that wherever they lie they are not taken for photos."""

import io
from pathlib import Path

from PIL import Image

from mmdet_anyshot.collection.photos import find_photos
from mmdet_anyshot.collection.records import digest
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

_SIGNATURE = b'Drawn by mmdet_anyshot '
_BLANK = b'0' * len(digest(b''))
_HEAD = 128  # bytes, within which the comment lies


def save_drawing(picture: Image.Image, path: Path) -> None:
    """A JPEG whose comment holds a digest of the file itself."""
    picture.save(buffer := io.BytesIO(), 'JPEG', quality=90, comment=_SIGNATURE + _BLANK)
    content = buffer.getvalue()
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.replace(_BLANK, digest(content).encode(), 1))


def is_drawing(path: Path) -> bool:
    try:
        with path.open('rb') as file:
            return _SIGNATURE in file.read(_HEAD)
    except OSError:  # whoever reads it as a photo reports that
        return False


def is_unchanged_drawing(path: Path) -> bool:
    if not is_drawing(path):
        return False
    before, signature, rest = path.read_bytes().partition(_SIGNATURE)
    return digest(before + signature + _BLANK + rest[len(_BLANK) :]).encode() == rest[: len(_BLANK)]


def find_originals(place: str | Path) -> dict[str, Path]:
    """As ``find_photos``, but without the drawings in a folder."""
    photos = find_photos(place)
    if Path(place).expanduser().is_dir():
        photos = {n: p for n, p in photos.items() if not (n.endswith('.jpg') and is_drawing(p))}
    if not photos:
        raise AnyShotError(
            f'{place} holds only drawings of detections. Give the photos themselves.'
        )
    return photos
