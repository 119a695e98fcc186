"""What a fitted model says of the photos and tags that it was fitted on."""

from collections.abc import Sequence

import numpy as np

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.fit_plan import FitPlan
from mmdet_anyshot.collection.collection import LabelledPhoto
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.engine.hooks import progress
from mmdet_anyshot.visualization.fit_report import ClassFindings, Picture

_PHOTOS_LOOKED_AT = 40  # of each class, for its gallery and the photos worth boxing
_SHOWN = 8
_MOST_GALLERIES = 100
_SURE = 0.8


def tag_scores(
    detector: Detector, photos: Sequence[LabelledPhoto], labels: list[int]
) -> np.ndarray:
    """(photos, classes): how likely the model finds each class."""
    images = (read_photo(photo.path)[0] for photo in progress(photos, 'Checking tags'))
    return np.stack(
        [detector.sample(image, only=[]).tag_scores[labels].numpy() for image in images]
    )


def _accuracy(found: ClassFindings, tags: np.ndarray, scores: np.ndarray) -> None:
    from sklearn.metrics import average_precision_score  # slow to import

    scores, truth = scores[tags != UNKNOWN], tags[tags != UNKNOWN] == PRESENT
    found.held_with, found.held_without = int(truth.sum()), int((~truth).sum())
    if truth.any():
        found.accuracy = 100 * float(np.mean((scores >= 0.5) == truth))
        found.recall = 100 * float(np.mean(scores[truth] >= 0.5))
        found.tag_ap = None if truth.all() else 100 * average_precision_score(truth, scores)


def _pictures(
    found: ClassFindings, detector: Detector, photos: list[LabelledPhoto], column: int
) -> None:
    pictures, borrowed = [], []
    for photo in photos[:: -(-len(photos) // _PHOTOS_LOOKED_AT)]:
        image = read_photo(photo.path)[0]
        instances = detector.sample(image, [found.name]).pred_instances
        detections = detector.detections(
            instances, photo.name, image.size, image.size, [found.name]
        )
        best = detections.detections[0].score if detections.detections else 0
        is_boxed = any(box.label == column for box in photo.boxes)
        pictures.append((Picture(photo.path, photo.name, best, detections), is_boxed))
        borrowed += instances.borrowed[:1].tolist()
    pictures.sort(key=lambda pair: -pair[0].score)
    # From the best to the worst, so that the gallery does not flatter.
    found.gallery = [
        pictures[i][0] for i in np.unique(np.linspace(0, len(pictures) - 1, _SHOWN).astype(int))
    ]
    found.to_box = [picture for picture, is_boxed in pictures[::-1] if not is_boxed][: _SHOWN // 2]
    if borrowed:
        shares = sorted(
            zip(np.array(borrowed).mean(axis=0).tolist(), detector.model.split.base, strict=True)
        )
        found.borrowed = [(name, 100 * share) for share, name in shares[:-4:-1] if share >= 0.01]


def class_findings(
    plan: FitPlan,
    detector: Detector,
    photos: Sequence[LabelledPhoto],
    held: set[str],
    scores: np.ndarray,
) -> list[ClassFindings]:
    """``scores`` are the ``tag_scores`` of the trial, which never saw the photos in ``held``."""
    tags, is_held = np.stack([p.tags for p in photos]), np.array([p.name in held for p in photos])
    boxes = np.bincount([b.label for p in photos for b in p.boxes], minlength=len(plan.labels))
    findings = []
    for column, label in enumerate(progress(plan.labels, 'Writing the report', 'class')):
        own, likely = tags[:, column], scores[:, column]
        found = ClassFindings(
            plan.split.classes[label], int((own == PRESENT).sum()), int(boxes[column])
        )
        _accuracy(found, own[is_held], likely[is_held])
        if column < _MOST_GALLERIES:
            _pictures(
                found,
                detector,
                [photos[i] for i in np.flatnonzero(own == PRESENT).tolist()],
                column,
            )
            doubt = np.where(own == PRESENT, 1 - likely, likely * (own == ABSENT))
            for i in np.argsort(-doubt, kind='stable')[:_SHOWN]:
                if doubt[i] >= _SURE:
                    doubted = found.perhaps_absent if own[i] == PRESENT else found.perhaps_present
                    doubted.append(Picture(photos[i].path, photos[i].name, float(likely[i])))
        findings.append(found)
    return findings
