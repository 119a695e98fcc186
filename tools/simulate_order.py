#!/usr/bin/env python
"""Label photos in the review page's order and in a random one, then fit and score each.

A job is a folder with train/, test/, boxes.json and truth.json. The true boxes stand in for the
person, who starts with no tags. For a seed, both orders start from the same photo. The fits take
the fast effort and no teacher, so they learn from those photos alone.
"""

import argparse
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot.survey import TokenReader
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.collection.collection import Collection, read_collection
from mmdet_anyshot.collection.photos import find_photos, read_photo
from mmdet_anyshot.compat.allocator import keep_freed_memory
from mmdet_anyshot.features.encoded import view_pixels
from mmdet_anyshot.features.store import FeatureCache
from mmdet_anyshot.review.importing import take_in
from mmdet_anyshot.review.upcoming import Upcoming
from mmdet_anyshot.review.workspace import Workspace


def label(
    file: Path, truth: Collection, grids: Mapping[str, np.ndarray], seed: int, count: int
) -> int:
    """Without ``grids`` the order stays shuffled. Returns the number of boxes."""
    photos = {photo.name: replace(photo, complete=True) for photo in truth.photos}
    workspace = Workspace(file, {name: photo.path for name, photo in photos.items()})
    take_in(workspace, replace(truth, photos=[]), [])
    upcoming = Upcoming(workspace, seed)
    for name in upcoming.shuffled if grids else ():
        upcoming.survey.add(name, grids[name])
    current = upcoming.shuffled[0]
    for _ in range(count):
        following = upcoming.names(current, ())[0]  # the page chooses it as this one opens
        take_in(workspace, replace(truth, photos=[photos[current]]), [])
        current = following
    return sum(len(photo.boxes) for photo in workspace.photos.values())


def cache_tokens(model: Path, folder: Path) -> None:
    """Scoring stores none, and would encode the same photos again for each fit."""
    detector = anyshot.Detector(model)
    encoder = replace(detector.model.backbone.encoder, store=FeatureCache())
    for path in find_photos(folder).values():
        image, size = read_photo(path, detector.pixels)
        for view in detector.description.views(size):
            encoder(view_pixels(image, view, detector.description.tokens, encoder))


def measured(
    job: Path, truth: Collection, grids: Mapping[str, np.ndarray], seed: int, count: int
) -> tuple[float, int]:
    """AP50, for which a class that the photos lack counts 0, and the number of boxes."""
    with tempfile.TemporaryDirectory() as scratch:
        file, model = Path(scratch, 'labels.json'), Path(scratch, 'model')
        boxes = label(file, truth, grids, seed, count)
        anyshot.fit(job / 'train', boxes=file, out=model, seed=seed, effort='fast', teacher='none')
        cache_tokens(model, job / 'test')
        scores = anyshot.evaluate(model, job / 'test', boxes=job / 'truth.json')
    return sum(score.ap50 for score in scores.classes.values()) / len(truth.classes), boxes


@plain_errors()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('jobs', nargs='+', type=Path)
    parser.add_argument('--seeds', nargs='+', type=int, default=[0, 1, 2])
    parser.add_argument('--photos', type=int, default=15)
    args = parser.parse_args()
    keep_freed_memory()
    print('| Job | Seed | Random: AP50 (boxes) | Ours |\n|---|---|---|---|')
    read, rows = TokenReader(), []
    for seed in args.seeds:
        for job in args.jobs:
            truth = read_collection(job / 'train', boxes=job / 'boxes.json')
            grids = {photo.name: read(photo.path) for photo in truth.photos}
            rows.append([measured(job, truth, own, seed, args.photos) for own in ({}, grids)])
            cells = ' | '.join(f'{ap50:.1f} ({boxes})' for ap50, boxes in rows[-1])
            print(f'| {job.name} | {seed} | {cells} |', flush=True)
    cells = ' | '.join(f'{ap50:.1f} ({boxes:.0f})' for ap50, boxes in np.mean(rows, axis=0))
    print(f'| Mean | | {cells} |')


if __name__ == '__main__':
    main()
