"""What a fitted model says of the photos and tags that it was fitted on."""

from collections.abc import Sequence

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.features.tiling import merged
from mmdet_anyshot.visualization.fit_report import ClassFindings, Picture

_PHOTOS_LOOKED_AT = 40  # of each class, for its gallery and the photos worth boxing
_SHOWN = 8
_MAX_GALLERIES = 100
_SURE = 0.8


@torch.no_grad()
def tag_scores(detector: Detector, photos: Sequence[EncodedPhoto], labels: list[int]) -> np.ndarray:
    """(photos, classes): how likely the model finds each class."""
    model = detector.model
    tokens = (p.views[0].load(model.backbone.encoder) for p in progress(photos, 'Checking tags'))
    scores = (model.tag_scores(model.backbone.token_grid(grid))[labels] for grid in tokens)
    return torch.stack(list(scores)).cpu().numpy()


def _tagged_objects(detector: Detector, photo: EncodedPhoto, name: str) -> InstanceData:
    found = []
    for seen in photo.views:
        sample = DetDataSample(metainfo=dict(ori_shape=seen.size[::-1], scale_factor=(1, 1)))
        packed = dict(inputs=seen.load(detector.model.backbone.encoder), data_samples=sample)
        found.append(detector.find(packed, seen.view, [name]))
    return merged([seen.view for seen in photo.views], found)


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
    for photo in photos[:: -(-len(photos) // _PHOTOS_LOOKED_AT)]:
        instances = _tagged_objects(detector, photo, found.name)
        detections = detector.results(instances, photo.name, photo.views[0].view.size, tagged=True)
        best = detections.detections[0].score if detections.detections else 0
        is_boxed = any(box.label == column for box in photo.boxes)
        pictures.append((Picture(photo.thumbnail, photo.name, best, detections), is_boxed))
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
    held: set[str],
    scores: np.ndarray,
) -> list[ClassFindings]:
    """``scores`` are the ``tag_scores`` of the trial, which never saw the photos in ``held``."""
    tags, is_held = np.stack([p.tags for p in photos]), np.array([p.name in held for p in photos])
    boxes = np.bincount([b.label for p in photos for b in p.boxes], minlength=len(labels))
    findings = []
    for column, label in enumerate(progress(labels, 'Writing the report', 'class')):
        own, likely = tags[:, column], scores[:, column]
        found = ClassFindings(
            detector.known[label], int((own == PRESENT).sum()), int(boxes[column])
        )
        _accuracy(found, own[is_held], likely[is_held])
        if column < _MAX_GALLERIES:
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
                    doubted.append(Picture(photos[i].thumbnail, photos[i].name, float(likely[i])))
        findings.append(found)
    return findings
