#!/usr/bin/env python
"""Fit and score users' jobs with the default settings, and print the table in docs/results.md.

A job is a folder with train/, test/, tags.csv, boxes5.json, boxes.json and truth.json.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.cli.common import plain_errors

BOXES = {'tags': None, 'five': 'boxes5.json', 'all': 'boxes.json'}


def measured(job: Path, labels: str) -> tuple[float, float, float]:
    """AP50, COCO's AP, and the fit's minutes."""
    boxes = job / file if (file := BOXES[labels]) else None
    with tempfile.TemporaryDirectory() as scratch:
        start, model = time.perf_counter(), Path(scratch, 'model')
        anyshot.fit(job / 'train', tags=job / 'tags.csv', boxes=boxes, out=model)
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
    parser.add_argument('--labels', nargs='+', choices=list(BOXES), default=list(BOXES))
    args = parser.parse_args()
    print(f'| Job | {" | ".join(args.labels)} |\n|---|{"---|" * len(args.labels)}')
    rows = []
    for job in args.jobs:
        rows.append(np.array([measured(job, labels) for labels in args.labels]))
        print_row(job.name, rows[-1])
    print_row('Mean', np.mean(rows, axis=0))


if __name__ == '__main__':
    main()
