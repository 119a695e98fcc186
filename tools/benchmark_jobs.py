#!/usr/bin/env python
"""Fit and score users' jobs with the default settings, and print the table in docs/results.md.

A job is a folder with train/, test/, tags.csv, boxes5.json, boxes.json and truth.json.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from benchmarks.detr import Detr
from mmdet.registry import MODELS

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot.scoring import class_scores, coco_scores
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.collection.box_files import read_boxes
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.compat.allocator import keep_freed_memory
from mmdet_anyshot.features.views import View
from mmdet_anyshot.models.teachers.candidates import candidates

type Cell = tuple[float, float, float]  # AP50, COCO's AP, and the fit's minutes

BOXES = {'five': 'boxes5.json', 'all': 'boxes.json'}
USUAL = ['teacher', 'names', 'tags', *BOXES]
DRAWN = ['one', 'twenty', 'half']


def read_labels(photos: Path, boxes: Path) -> Labels:
    read_boxes(boxes, find_originals(photos), labels := Labels())
    return labels


def scored(photos: Sequence[PhotoDetections], truth: Labels) -> tuple[float, float]:
    given = truth.classes, photos, truth, {label: label for label in range(len(truth.classes))}
    ap50 = np.mean([score.ap50 for score in class_scores(*given).values()])
    return float(ap50), coco_scores(*given)['AP']


def teacher_alone(job: Path, truth: Labels) -> Iterator[PhotoDetections]:
    """On whole test photos, asked for the class names."""
    teacher = MODELS.build(dict(type='OwlTeacher'))
    queries = teacher.queries(truth.classes)
    for photo in truth.boxes:
        image, size = read_photo(job / 'test' / photo, teacher.side**2)
        found = candidates(teacher, image, [View.whole(size)], queries)
        rows = zip(found.labels.tolist(), found.scores.tolist(), found.bboxes.tolist(), strict=True)
        detections = [Detection(truth.classes[label], score, box) for label, score, box in rows]
        yield PhotoDetections(photo, *size, detections)


def write_drawn(job: Path, column: str, file: Path) -> None:
    """All boxes of one or twenty photos a class, or every other box of those twenty."""
    coco = json.loads((job / BOXES['all']).read_bytes())
    five = {
        image['file_name'] for image in json.loads((job / BOXES['five']).read_bytes())['images']
    }
    # The five come first, so that each draw holds the smaller ones.
    photos = random.Random(0).sample(coco['images'], len(coco['images']))
    photos.sort(key=lambda photo: photo['file_name'] not in five)
    shown, kept = {(a['image_id'], a['category_id']) for a in coco['annotations']}, set()
    for category in coco['categories']:
        own = [photo['id'] for photo in photos if (photo['id'], category['id']) in shown]
        kept.update(own[: 1 if column == 'one' else 20])
    boxes = [box for box in coco['annotations'] if box['image_id'] in kept]
    boxes = boxes[::2] if column == 'half' else boxes
    boxed = {box['image_id'] for box in boxes}
    photos = [photo for photo in coco['images'] if photo['id'] in boxed]
    file.write_text(json.dumps(coco | dict(images=photos, annotations=boxes)))


def ours(job: Path, column: str) -> Cell:
    with tempfile.TemporaryDirectory() as scratch:
        given: dict = dict(tags=job / 'tags.csv')
        if column == 'names':
            given = dict(classes=read_labels(job / 'train', job / BOXES['five']).classes)
        elif column in BOXES:
            given['boxes'] = job / BOXES[column]
        elif column in DRAWN:
            write_drawn(job, column, given.setdefault('boxes', Path(scratch, 'boxes.json')))
        start, model = time.perf_counter(), Path(scratch, 'model')
        anyshot.fit(job / 'train', out=model, **given)
        minutes = (time.perf_counter() - start) / 60
        scores = anyshot.evaluate(model, job / 'test', boxes=job / 'truth.json')
    return scores.ap50, scores.coco['AP'], minutes


def detr(job: Path, column: str, minutes: float) -> Cell:
    given = read_labels(job / 'train', job / BOXES[column])
    truth = read_labels(job / 'test', job / 'truth.json')
    peer = Detr(given.classes)
    peer.fit(job / 'train', given, 60 * minutes)
    return *scored(list(peer.detect(job / 'test', list(truth.boxes))), truth), minutes


def measured(job: Path, columns: Sequence[str]) -> list[Cell]:
    cells: dict[str, Cell] = {}
    for column in columns:
        if column == 'teacher':
            truth = read_labels(job / 'test', job / 'truth.json')
            cells[column] = *scored(list(teacher_alone(job, truth)), truth), 0
        elif column.startswith('detr-'):
            cells[column] = detr(job, same := column.removeprefix('detr-'), cells[same][2])
        else:
            cells[column] = ours(job, column)
    return list(cells.values())


def print_row(title: str, cells: np.ndarray) -> None:
    texts = (f'{ap50:.1f} ({ap:.1f}), {minutes:.1f} min' for ap50, ap, minutes in cells)
    print(f'| {title} | {" | ".join(texts)} |', flush=True)


@plain_errors()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('jobs', nargs='+', type=Path)
    parser.add_argument('--labels', nargs='+', choices=USUAL + DRAWN, default=USUAL)
    parser.add_argument(
        '--detr', action='store_true', help='also fine-tune DETR for as long as five and all took'
    )
    args = parser.parse_args()
    keep_freed_memory()
    columns = args.labels + [f'detr-{name}' for name in BOXES if args.detr and name in args.labels]
    print(f'| Job | {" | ".join(columns)} |\n|---|{"---|" * len(columns)}')
    rows = []
    for job in args.jobs:
        rows.append(np.array(measured(job, columns)))
        print_row(job.name, rows[-1])
    print_row('Mean', np.mean(rows, axis=0))


if __name__ == '__main__':
    main()
