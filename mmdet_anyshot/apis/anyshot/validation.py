"""Scoring a fit's trials on the boxed photos that they did not see."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.folds import boxed_labels
from mmdet_anyshot.apis.anyshot.parallel import in_order
from mmdet_anyshot.collection.labels import ABSENT, PRESENT
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.evaluation.matches import Matches
from mmdet_anyshot.features.tiling import merged

type Trial = tuple[Detector, set[str]]  # with the photos that it did not see
type Checked = list[tuple[EncodedPhoto, InstanceData]]  # photos, and what was found in them

_TO_SCORE, _TO_CALIBRATE = 40, 20  # boxed photos of a class; more would change little


def found_in(
    detector: Detector, photo: EncodedPhoto, only: Sequence[str] | None = None
) -> InstanceData:
    """As ``detector`` would find in the photo, but from what the fit has stored of it."""
    found = []
    for seen in photo.views:
        sample = DetDataSample(metainfo=dict(ori_shape=seen.size[::-1], scale_factor=(1, 1)))
        sample.pixels = seen.pixels()
        packed = dict(inputs=seen.load(detector.model.backbone.encoder), data_samples=sample)
        found.append(detector.find(packed, seen.view, only))
    return merged([seen.view for seen in photo.views], found)


def _sample(photos: Sequence[EncodedPhoto], held: set[str], most: int) -> Iterator[EncodedPhoto]:
    """Held boxed photos, and ones of nothing in about the share that the collection has."""
    counts, chosen = np.zeros(len(photos[0].tags)), 0
    unseen = [photo for photo in photos if photo.name in held]
    for photo in random.Random(0).sample(unseen, len(unseen)):
        labels = list(boxed_labels(photo))
        if photo.complete is not False and (counts[labels] < most).any():
            counts[labels] += 1
            chosen += 1
            yield photo
    empty = sum((photo.tags == ABSENT).all() for photo in photos)
    wanted = round(chosen * empty / max(sum(PRESENT in p.tags for p in photos), 1))
    yield from [photo for photo in unseen if (photo.tags == ABSENT).all()][:wanted]


def _corners(photo: EncodedPhoto, column: int, ignored: bool) -> np.ndarray:
    own = [box.corners for box in photo.boxes if (box.label, box.ignored) == (column, ignored)]
    return np.array(own, np.float32).reshape(-1, 4)


def _checked(samples: Sequence[tuple[Detector, EncodedPhoto]], title: str) -> Checked:
    found = in_order(lambda sample: (sample[1], found_in(*sample)), samples, len(samples))
    return list(progress(found, title, total=len(samples))) if samples else []


def _matches(
    checked: Checked, labels: Sequence[int], partly_boxed: Sequence[int]
) -> dict[int, Matches]:
    """By column. A photo counts for a class only if all its objects there are known."""
    rows = defaultdict(list)
    for photo, found in checked:
        table = np.c_[found.bboxes.numpy(), found.scores.numpy()].astype(np.float32)
        for column, label in enumerate(labels):
            is_full = photo.complete or label not in partly_boxed
            if photo.tags[column] == ABSENT or (is_full and column in boxed_labels(photo)):
                truth = _corners(photo, column, False), _corners(photo, column, True)
                rows[column].append((table[found.labels.numpy() == label], *truth))
    matches = {column: Matches.of(own) for column, own in rows.items()}
    return {column: own for column, own in matches.items() if own.objects.any()}


def held_out(trials: Sequence[Trial], photos: Sequence[EncodedPhoto]) -> Checked:
    samples = [(detector, p) for detector, held in trials for p in _sample(photos, held, _TO_SCORE)]
    return _checked(samples, 'Checking boxes')


def held_out_matches(
    checked: Checked,
    held: Sequence[set[str]],
    photos: Sequence[EncodedPhoto],
    labels: Sequence[int],
    partly_boxed: Sequence[int],
) -> dict[int, Matches]:
    """By column, for the classes of which each trial both learned from boxes and missed some."""
    learned = [
        {label for photo in photos if photo.name not in own for label in boxed_labels(photo)}
        for own in held
    ]
    return {
        column: own
        for column, own in _matches(checked, labels, partly_boxed).items()
        if all(column in boxed for boxed in learned) and np.count_nonzero(own.objects) > 1
    }


def training_matches(
    detector: Detector,
    photos: Sequence[EncodedPhoto],
    labels: Sequence[int],
    partly_boxed: Sequence[int],
    columns: Sequence[int],
) -> dict[int, Matches]:
    """On boxed photos that it learned from: no measure of accuracy, but one of how it scores."""
    if not any(boxed_labels(photo).intersection(columns) for photo in photos):
        return {}
    chosen = _sample(photos, {photo.name for photo in photos}, _TO_CALIBRATE)
    checked = _checked([(detector, photo) for photo in chosen], 'Setting thresholds')
    return _matches(checked, labels, partly_boxed)
