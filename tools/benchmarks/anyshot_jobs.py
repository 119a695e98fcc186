"""What ``anyshot`` is measured against, and the scoring of either side's files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from pycocotools.coco import COCO

from benchmarks.measuring import timed
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.apis.anyshot.detector import as_loaded
from mmdet_anyshot.apis.anyshot.scoring import class_scores
from mmdet_anyshot.collection.box_files import read_boxes
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import read_photo

_SAMPLED = 60


def setting() -> tuple[list[str], str, str]:
    """The shipped base's classes, and the device and the precision that it takes here."""
    detector = Detector('base')
    encoder = detector.model.backbone.encoder
    return detector.classes, str(encoder.device), str(encoder.backend.dtype).removeprefix('torch.')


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


def ap50(files: Sequence[Path], photos: Sequence[Path], boxes: Path) -> float:
    """As ``anyshot evaluate`` scores, for detections in COCO files."""
    read_boxes(boxes, {photo.name: photo for photo in photos}, labels := Labels())
    found = [photo for file in files for photo in _detections(file)]
    others = {item.name for photo in found for item in photo.detections} - set(labels.classes)
    same = {label: label for label in range(len(labels.classes))}
    scores = class_scores([*labels.classes, *others], found, labels, same)
    return float(np.mean([score.ap50 for score in scores.values()]))
