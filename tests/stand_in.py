"""A detector without a network, for trying all that lies around one."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mmdet_anyshot.collection.detections import Detection, PhotoDetections


class StandIn:
    """The model's name lists its classes, parted by bars. The redder a photo, the more it shows."""

    pixels = 10_000

    def __init__(self, model, min_score=0.5, masks=False, *_, **__):
        self.classes = self.known = model.split('|')
        self.digest, self.masks = model, masks

    def on_image(self, image, name, size, only=None):
        found = []
        for n in range(round(image.getpixel((0, 0))[0] / 60)):
            left, top = 10.25 + 12 * n, 20.5
            outlines = [[left, top, left + 10, top, left, top + 30]] * (self.masks and n > 0)
            box = (left, top, left + 10, top + 30)
            found.append(Detection(self.classes[n % len(self.classes)], 0.75, box, outlines))
        return PhotoDetections(name, *size, found)


def shown(number):
    """A picture in which the stand-in finds ``number % 4`` things."""
    return Image.new('RGB', (80, 60), (number % 4 * 60, number * 5 % 256, 90))


def write_photos(folder, count):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        shown(number).save(f'{folder}/{number:02}.png')


def write_clip(path, pictures):
    pictures = iter(pictures)
    first = next(pictures)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*'FFV1'), 10, first.size)
    video.write(np.asarray(first)[..., ::-1].copy())
    for picture in pictures:
        video.write(np.asarray(picture)[..., ::-1].copy())
    video.release()


def contents(folder):
    """Of all files but the record, whose bytes depend on the order of its making."""
    files = (path for path in Path(folder).rglob('*') if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in files if p.name != '.anyshot-record'}
