#!/usr/bin/env python
"""Fit and score users' jobs with the default settings, and print the table in docs/results.md.

A job is a folder with train/, test/, tags.csv, boxes5.json, boxes.json and truth.json.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from mmdet.registry import MODELS

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot.scoring import class_scores, coco_scores
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.collection.box_files import read_boxes
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.features.views import View
from mmdet_anyshot.models.teachers.candidates import candidates

BOXES = {'tags': None, 'five': 'boxes5.json', 'all': 'boxes.json'}
COLUMNS = ['teacher', 'names', *BOXES]


def read_labels(photos: Path, boxes: Path) -> Labels:
    read_boxes(boxes, find_originals(photos), labels := Labels())
    return labels


def teacher_alone(job: Path) -> tuple[float, float, float]:
    """On whole test photos, asked for the class names."""
    labels, teacher = (
        read_labels(job / 'test', job / 'truth.json'),
        MODELS.build(dict(type='OwlTeacher')),
    )
    names, queries, photos = labels.classes, teacher.queries(labels.classes), []
    for photo in labels.boxes:
        image, size = read_photo(job / 'test' / photo, teacher.side**2)
        found = candidates(teacher, image, [View.whole(size)], queries)
        rows = zip(found.labels.tolist(), found.scores.tolist(), found.bboxes.tolist(), strict=True)
        detections = [Detection(names[label], score, box) for label, score, box in rows]
        photos.append(PhotoDetections(photo, *size, detections))
    scored = names, photos, labels, {label: label for label in range(len(names))}
    ap50 = np.mean([score.ap50 for score in class_scores(*scored).values()])
    return float(ap50), coco_scores(*scored)['AP'], 0


def measured(job: Path, column: str) -> tuple[float, float, float]:
    """AP50, COCO's AP, and the fit's minutes."""
    if column == 'teacher':
        return teacher_alone(job)
    given: dict = dict(classes=read_labels(job / 'train', job / 'boxes5.json').classes)
    if column in BOXES:
        given = dict(tags=job / 'tags.csv', boxes=job / file if (file := BOXES[column]) else None)
    with tempfile.TemporaryDirectory() as scratch:
        start, model = time.perf_counter(), Path(scratch, 'model')
        anyshot.fit(job / 'train', out=model, **given)
        minutes = (time.perf_counter() - start) / 60
        scores = anyshot.evaluate(model, job / 'test', boxes=job / 'truth.json')
    return scores.ap50, scores.coco['AP'], minutes


def print_row(title: str, cells: np.ndarray) -> None:
    texts = (f'{ap50:.1f} ({ap:.1f}), {minutes:.1f} min' for ap50, ap, minutes in cells)
    print(f'| {title} | {" | ".join(texts)} |', flush=True)


@plain_errors()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('jobs', nargs='+', type=Path)
    parser.add_argument('--labels', nargs='+', choices=COLUMNS, default=COLUMNS)
    args = parser.parse_args()
    print(f'| Job | {" | ".join(args.labels)} |\n|---|{"---|" * len(args.labels)}')
    rows = []
    for job in args.jobs:
        rows.append(np.array([measured(job, column) for column in args.labels]))
        print_row(job.name, rows[-1])
    print_row('Mean', np.mean(rows, axis=0))


if __name__ == '__main__':
    main()
