"""The pictures that ``detect`` saves for each photo. Any thread of any rank may save them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from mmdet_anyshot.apis.anyshot.outputs import Inputs, check_replaced
from mmdet_anyshot.collection.detections import PhotoDetections, Stems
from mmdet_anyshot.collection.drawings import CUT, DRAWN, is_as_signed, save_signed
from mmdet_anyshot.collection.listings import Corners
from mmdet_anyshot.collection.photos import files_in, read_photo
from mmdet_anyshot.collection.yolo_layout import IMAGES, start_layout
from mmdet_anyshot.visualization.drawing import drawn

_DRAWN_PIXELS = 1_000_000
_UNSAFE = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$|^(?=(con|prn|aux|nul|(com|lpt)\d)(\.|$))', re.I
)
_MAX_NAME = 60  # characters, of up to four bytes each


def class_folders(classes: Sequence[str]) -> dict[str, str]:
    """A folder's name for each class, that every system allows and tells from the others."""
    folders, taken = {}, set()
    for name in classes:
        folder = _UNSAFE.sub('_', name[:_MAX_NAME])
        while folder.casefold() in taken:
            folder += '_'
        folders[name] = folder
        taken.add(folder.casefold())
    return folders


def _whole_pixels(box: Corners, size: tuple[int, int]) -> Corners:
    """Those that the box touches, and at least one."""
    left, top = min(int(box[0]), size[0] - 1), min(int(box[1]), size[1] - 1)
    return left, top, max(math.ceil(box[2]), left + 1), max(math.ceil(box[3]), top + 1)


@dataclass
class PictureOutput:
    """``drawings`` and ``crops`` are folders. A YOLO ``layout`` gets a video's frames."""

    classes: Sequence[str]
    stem: Stems
    drawings: Path | None = None
    crops: Path | None = None
    layout: Path | None = None
    _old_crops: dict[str, list[Path]] = field(default_factory=dict)

    def check_drawings(self, photos: Iterable[str], inputs: Inputs) -> None:
        if folder := self.drawings:
            check_replaced((folder / f'{self.stem(n)}.jpg' for n in photos), is_as_signed, inputs)

    def check_crops(self, is_due: Callable[[str], bool], inputs: Inputs) -> None:
        """A photo's earlier crops all give way to its new ones. ``is_due`` takes its stem."""
        old = defaultdict(list)
        for path in files_in(self.crops, {'.jpg'}) if self.crops else ():
            within = '/'.join(path.relative_to(self.crops or '').parts[1:])
            if (found := re.fullmatch(r'(.+)_\d+\.jpg', within, re.I)) and is_due(found[1]):
                old[found[1]].append(path)
        check_replaced((path for paths in old.values() for path in paths), is_as_signed, inputs)
        self._old_crops = dict(old)

    def _save_crops(self, folder: Path, found: PhotoDetections, photo: Image.Image) -> None:
        stem, names = self.stem(found.photo), class_folders(self.classes)
        for number, item in enumerate(found.detections, start=1):
            path = folder / names[item.name] / f'{stem}_{number}.jpg'
            save_signed(photo.crop(_whole_pixels(item.box, photo.size)), path, CUT)

    def save(self, found: PhotoDetections, image: Image.Image, path: Path | None) -> None:
        """``image`` is the photo at ``path`` at any size, or a whole frame."""

        def finer(pixels: int | None) -> Image.Image:
            # Decoded afresh, so that pictures never change the detections.
            is_whole = image.size == (found.width, found.height)
            return image if is_whole or not path else read_photo(path, pixels)[0]

        stem = self.stem(found.photo)
        if self.drawings:
            picture = drawn(finer(_DRAWN_PIXELS), found, self.classes)
            save_signed(picture, self.drawings / f'{stem}.jpg', DRAWN)
        for old in self._old_crops.get(stem, ()):
            old.unlink(missing_ok=True)
        if self.crops and found.detections:
            self._save_crops(self.crops, found, finer(None))
        if self.layout:
            start_layout(self.layout)
            save_signed(image, self.layout / IMAGES / f'{stem}.jpg', CUT)
