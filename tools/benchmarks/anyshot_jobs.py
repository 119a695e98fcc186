"""``anyshot``'s side of the comparisons, and the scoring of either side's files."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from pycocotools.coco import COCO

from benchmarks.measuring import timed
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.apis.anyshot.detector import as_loaded
from mmdet_anyshot.apis.anyshot.scoring import class_scores, coco_scores
from mmdet_anyshot.collection.box_files import read_boxes
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.collection.videos import write_video

_SAMPLED = 60


def setting(models: Sequence[str]) -> tuple[list[list[str]], str, str]:
    """Each model's classes, and the device and the back end that the first takes here."""
    detectors = list(map(Detector, models))
    encoder = detectors[0].model.backbone.encoder
    return [one.classes for one in detectors], str(encoder.device), encoder.backend.name


def bare_pass(photos: Sequence[Path]) -> float:
    """The backbone alone, loaded and warm, on an even sample of the photos; scaled to them all."""
    detector = Detector('base')
    sample = photos[:: max(1, len(photos) // _SAMPLED)]
    images = (as_loaded(read_photo(path, detector.pixels)[0]) for path in sample)
    inputs = [detector.pipeline(image)['inputs'] for image in images]

    def look(some: list[torch.Tensor]) -> None:
        for pixels in some:
            detector.model.backbone.encoder.compute(pixels).cpu()

    look(inputs[:2])
    return timed(lambda: look(inputs)) * len(photos) / len(sample)


def stream(folder: Path) -> float:
    """With the loading of the model, but not the imports."""
    return timed(lambda: deque(Detector('base').stream(folder), maxlen=0))


def film(photos: Sequence[Path], path: Path) -> None:
    write_video(path, (read_photo(photo)[0].resize((640, 480)) for photo in photos), rate=25)


def _detections(file: Path) -> Iterator[PhotoDetections]:
    coco = COCO(file)
    for number, image in coco.imgs.items():
        found = []
        for item in coco.imgToAnns[number]:
            left, top, width, height = item['bbox']
            name, box = (
                coco.cats[item['category_id']]['name'],
                (left, top, left + width, top + height),
            )
            found.append(Detection(name, item['score'], box))
        yield PhotoDetections(image['file_name'], image['width'], image['height'], found)


def accuracy(files: Sequence[Path], photos: Sequence[Path], boxes: Path) -> tuple[float, float]:
    """AP50 and COCO's AP as ``anyshot evaluate`` has them, for detections in COCO files."""
    read_boxes(boxes, {photo.name: photo for photo in photos}, labels := Labels())
    found = [photo for file in files for photo in _detections(file)]
    others = {item.name for photo in found for item in photo.detections} - set(labels.classes)
    same = {label: label for label in range(len(labels.classes))}
    scored = [*labels.classes, *others], found, labels, same
    ap50 = np.mean([score.ap50 for score in class_scores(*scored).values()])
    return float(ap50), coco_scores(*scored)['AP']
