"""What a fitted model says of the photos and tags that it was fitted on."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.validation import Trial, found_in
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.visualization.fit_report import ClassFindings, Picture

_VIEWS_LOOKED_AT = 40  # of each class, for its gallery and the photos worth boxing
_SHOWN = 8
_MAX_GALLERIES = 100
_SURE = 0.8


@torch.no_grad()
def _tag_scores(
    trials: Sequence[Trial], photos: Sequence[EncodedPhoto], labels: list[int]
) -> np.ndarray:
    """(photos, classes): how likely each class is, by a trial that missed the photo if one did."""
    scores = []
    for photo in progress(photos, 'Checking tags'):
        model = max(trials, key=lambda trial: photo.name in trial[1])[0].model
        grid = model.backbone.token_grid(photo.views[0].load(model.backbone.encoder))
        scores.append(model.tag_scores(grid)[labels])
    return torch.stack(scores).cpu().numpy()


def _accuracy(found: ClassFindings, tags: np.ndarray, scores: np.ndarray) -> None:
    from sklearn.metrics import average_precision_score  # slow to import

    scores, truth = scores[tags != UNKNOWN], tags[tags != UNKNOWN] == PRESENT
    found.held_with, found.held_without = int(truth.sum()), int((~truth).sum())
    if truth.any():
        found.accuracy = 100 * float(np.mean((scores >= 0.5) == truth))
        found.recall = 100 * float(np.mean(scores[truth] >= 0.5))
        found.tag_ap = None if truth.all() else 100 * average_precision_score(truth, scores)


def _pictures(
    found: ClassFindings, detector: Detector, photos: list[EncodedPhoto], column: int
) -> None:
    pictures, borrowed = [], []
    views = sum(len(photo.views) for photo in photos)
    for photo in photos[:: math.ceil(views / _VIEWS_LOOKED_AT)]:
        instances = found_in(detector, photo, [found.name])
        detections = detector.results(instances, photo.name, photo.views[0].view.size, tagged=True)
        best = detections.detections[0].score if detections.detections else 0
        is_boxed = any(box.label == column and not box.model_labelled for box in photo.boxes)
        pictures.append((Picture(photo.views[0].picture, photo.name, best, detections), is_boxed))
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
    detector: Detector,
    labels: list[int],
    photos: Sequence[EncodedPhoto],
    trials: Sequence[Trial],
    tags: np.ndarray,
) -> list[ClassFindings]:
    """``tags`` (photos, classes) are a person's, where those of ``photos`` may be a teacher's."""
    scores = _tag_scores(trials, photos, labels)
    is_held = np.array([any(photo.name in held for _, held in trials) for photo in photos])
    findings = []
    for column, label in enumerate(progress(labels, 'Writing the report', 'class')):
        own, likely = tags[:, column], scores[:, column]
        found = ClassFindings(detector.known[label], int((own == PRESENT).sum()))
        _accuracy(found, own[is_held], likely[is_held])
        if column < _MAX_GALLERIES:
            _pictures(found, detector, [p for p in photos if p.tags[column] == PRESENT], column)
            doubt = np.where(own == PRESENT, 1 - likely, likely * (own == ABSENT))
            for i in np.argsort(-doubt, kind='stable')[:_SHOWN]:
                if doubt[i] >= _SURE:
                    doubted = found.perhaps_absent if own[i] == PRESENT else found.perhaps_present
                    doubted.append(
                        Picture(photos[i].views[0].picture, photos[i].name, float(likely[i]))
                    )
        findings.append(found)
    return findings
