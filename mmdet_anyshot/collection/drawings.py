"""Our pictures sign themselves, so that wherever they lie they are not taken for photos."""

import io
from pathlib import Path

from PIL import Image

from mmdet_anyshot.collection.photos import find_photos
from mmdet_anyshot.collection.records import digest
from mmdet_anyshot.collection.yolo_layout import IMAGES, layouts_above
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

DRAWN = b'Drawn by mmdet_anyshot '
CUT = b'Cut out by mmdet_anyshot '  # a crop, or a video's frame
_BLANK = b'0' * len(digest(b''))
_HEAD = 128  # bytes, within which the comment lies


def save_signed(picture: Image.Image, path: Path, signature: bytes) -> None:
    """A JPEG whose comment holds a digest of the file itself."""
    picture.save(buffer := io.BytesIO(), 'JPEG', quality=90, comment=signature + _BLANK)
    content = buffer.getvalue()
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.replace(_BLANK, digest(content).encode(), 1))


def _signature(path: Path) -> bytes | None:
    try:
        with path.open('rb') as file:
            head = file.read(_HEAD)
    except OSError:  # whoever reads it as a photo reports that
        return None
    return next((signature for signature in (DRAWN, CUT) if signature in head), None)


def is_as_signed(path: Path) -> bool:
    if not (signature := _signature(path)):
        return False
    before, _, rest = path.read_bytes().partition(signature)
    return digest(before + signature + _BLANK + rest[len(_BLANK) :]).encode() == rest[: len(_BLANK)]


def find_originals(place: str | Path) -> dict[str, Path]:
    """As ``find_photos``, but without a folder's drawings.

    The crops and copies that ``detect`` made count only where there are no other photos.
    """
    photos = find_photos(place)
    if not Path(place).expanduser().is_dir():
        return photos
    signed = {n: s for n, p in photos.items() if n.endswith('.jpg') and (s := _signature(p))}
    copies = [folder / IMAGES for folder in layouts_above(photos.values())]
    originals = {
        name: path
        for name, path in photos.items()
        if name not in signed and not any(map(path.is_relative_to, copies))
    }
    if usable := originals or {n: p for n, p in photos.items() if signed.get(n) != DRAWN}:
        return usable
    raise AnyShotError(f'{place} holds only drawings of detections. Give the photos themselves.')
