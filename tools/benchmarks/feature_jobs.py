"""Everything around the networks, on generated labels. ``count`` is the number of photos."""

import random
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from mmengine.structures import InstanceData
from PIL import Image

from benchmarks.measuring import timed
from benchmarks.page_jobs import Page
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.apis.anyshot.detector import mask_outlines
from mmdet_anyshot.apis.anyshot.label_output import FORMATS, LabelOutput
from mmdet_anyshot.apis.anyshot.scoring import class_scores
from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.labels import Box, Labels
from mmdet_anyshot.datasets.shots import choose_shots
from mmdet_anyshot.features.views import View
from mmdet_anyshot.visualization.fit_report import ClassFindings, Picture, write_report

_SIZE = (640, 480)
_CLASSES = [f'class {number}' for number in range(20)]
_TRUE, _FOUND = 7, 40  # boxes a photo


def _boxes(rng: random.Random, count: int) -> list[Detection]:
    corners = ((rng.uniform(0, 400), rng.uniform(0, 300)) for _ in range(count))
    return [
        Detection(rng.choice(_CLASSES), rng.random(), (x, y, x + rng.uniform(20, 200), y + 150))
        for x, y in corners
    ]


def _files(folder: Path, truth: list[PhotoDetections]) -> dict[str, Callable]:
    (photos := folder / 'photos').mkdir()
    jpeg = (folder / 'photo.jpg').read_bytes()
    for photo in truth:  # exact copies would each be checked against the others' guesses
        (photos / photo.photo).write_bytes(jpeg + photo.photo.encode())
    rows = (f'{p.photo},{";".join(box.name for box in p.detections)}\n' for p in truth)
    (folder / 'tags.csv').write_text('image,tags\n' + ''.join(rows))
    jobs: dict[str, Callable] = {'read tags': lambda: read_collection(photos, folder / 'tags.csv')}
    paths = {photo.photo: photos / photo.photo for photo in truth}
    LabelOutput(folder / 'half.json', 'coco', paths).write(_CLASSES, truth[::2])  # for the page
    for name in FORMATS:
        out = folder / ('coco.json' if name == 'coco' else name)
        jobs[f'write {name.upper()}'] = partial(
            LabelOutput(out, name, paths).write, _CLASSES, truth
        )
        jobs[f'read {name.upper()}'] = partial(read_collection, photos, boxes=out, checked=True)
    return jobs


def _labels(truth: list[PhotoDetections], rng: random.Random) -> dict[str, Callable]:
    boxes = {p.photo: [Box(_CLASSES.index(d.name), d.box) for d in p.detections] for p in truth}
    found = [PhotoDetections(p.photo, *_SIZE, p.detections + _boxes(rng, _FOUND)) for p in truth]
    records = [
        dict(
            width=_SIZE[0],
            height=_SIZE[1],
            instances=[dict(bbox=b.corners, bbox_label=b.label, ignore_flag=0) for b in own],
        )
        for own in boxes.values()
    ]
    same = {label: label for label in range(len(_CLASSES))}
    return {
        'score': lambda: class_scores(_CLASSES, found, Labels(boxes=boxes), same),
        'draw shots': lambda: choose_shots(records, ClassSplit(tuple(_CLASSES), ()), 10),
    }


def _report(folder: Path, shown: PhotoDetections, classes: int) -> Callable:
    gallery = [Picture(str(folder / 'photo.jpg'), shown.photo, 0.5, shown)] * 8
    findings = [ClassFindings(f'class {n}', 100, 0, gallery=gallery) for n in range(classes)]
    return lambda: write_report(folder / 'report.html', 'Report', 100, findings, [])


def _masks(detections: list[Detection]) -> Callable:
    """From boxes to outlines, in one photo."""
    detector, (width, height) = Detector('base', masks=True), _SIZE
    model, grid = detector.model, (height // 14, width // 14)
    meta, photo = (
        dict(ori_shape=(height, width), scale_factor=(1, 1)),
        torch.zeros(3, height, width),
    )

    @torch.no_grad()
    def outline() -> None:
        found = InstanceData(
            bboxes=torch.tensor([item.box for item in detections]),
            labels=torch.zeros(len(detections), dtype=torch.long),
        )
        tokens = torch.randn(*grid, len(model.backbone.encoder.layers), model.backbone.channels)
        for mask in model.cpu().second_stage.masks(photo, tokens, found, meta, True):
            mask_outlines(mask, View.whole(_SIZE))

    outline()
    return outline


def features(count: int, scratch: Path) -> dict[str, float]:
    """The report has a class, and the photo to outline has an object, for each 100 photos."""
    rng, folder = random.Random(0), Path(tempfile.mkdtemp(dir=scratch))
    Image.effect_mandelbrot(_SIZE, (-2, -1, 1, 1), 50).convert('RGB').save(folder / 'photo.jpg')
    truth = [PhotoDetections(f'{n}.jpg', *_SIZE, _boxes(rng, _TRUE)) for n in range(count)]
    shown = [replace(item, name=_CLASSES[0]) for item in truth[0].detections]
    jobs = _files(folder, truth) | _labels(truth, rng)
    jobs['report'] = _report(folder, replace(truth[0], detections=shown), max(count // 100, 1))
    jobs['masks'] = _masks(_boxes(rng, max(count // 100, 1)))
    with Page() as page:
        jobs |= page.steps(folder / 'photos', folder / 'half.json')
        return {name: timed(job) for name, job in jobs.items()}
