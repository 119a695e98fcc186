"""Whether a fit mixes up its classes, and the boxes from which a ``CropClassifier`` can learn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from mmengine.config import ConfigDict
from torchvision.ops import box_iou, nms

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.folds import boxed_labels
from mmdet_anyshot.apis.anyshot.validation import Checked, found_in
from mmdet_anyshot.collection.labels import PRESENT, Box
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.progress import progress

_SAME_OBJECT_IOU = 0.5


def confused_columns(checked: Checked, labels: Sequence[int], min_share: float) -> list[int]:
    """The classes that were taken for one another, if that befell ``min_share`` of the objects."""
    pairs: Counter[tuple[int, int]] = Counter()
    for photo, found in checked:
        if (truth := [box for box in photo.boxes if not box.ignored]) and len(found):
            corners = found.bboxes.new_tensor([box.corners for box in truth])
            meets = box_iou(corners, found.bboxes) > _SAME_OBJECT_IOU
            scores, best = (meets * found.scores).max(dim=1)
            for box, score, label in zip(truth, scores, found.labels[best].tolist(), strict=True):
                if score and label in labels:
                    pairs[box.label, labels.index(label)] += 1
    wrong = Counter({pair: count for pair, count in pairs.items() if pair[0] != pair[1]})
    if wrong.total() < min_share * pairs.total():
        return []
    return sorted({column for pair in wrong for column in pair})


def _mined(detector: Detector, photo: EncodedPhoto, names: Sequence[str], low: float) -> list[Box]:
    """A photo's tags leave few classes to choose from, so these are mostly right."""
    shown = [names[column] for column in np.flatnonzero(photo.tags == PRESENT).tolist()]
    found = found_in(detector, photo, shown)
    found = found[found.scores >= low]
    found = found[nms(found.bboxes, found.scores.to(found.bboxes), _SAME_OBJECT_IOU)]
    return [
        Box(names.index(detector.known[label]), tuple(corners), model_labelled=True)
        for label, corners in zip(found.labels.tolist(), found.bboxes.tolist(), strict=True)
    ]


@torch.no_grad()
def examples(
    detector: Detector,
    photos: Sequence[EncodedPhoto],
    labels: Sequence[int],
    columns: Sequence[int],
    settings: ConfigDict,
) -> list[EncodedPhoto]:
    """The photos with boxes of ``columns``: a person's, or the detector's where there are none."""
    names = [detector.known[label] for label in labels]
    tagged = [p for p in photos if not p.boxes and PRESENT in p.tags[list(columns)]]
    views = sum(len(photo.views) for photo in tagged)
    mined = [
        replace(photo, boxes=_mined(detector, photo, names, settings.min_mined_score))
        for photo in progress(tagged[:: 1 + views // settings.mined_views], 'Finding examples')
    ]
    own = (
        replace(p, boxes=[b for b in p.boxes if b.label in columns], zooms=[])
        for p in (*photos, *mined)
    )
    return list(filter(boxed_labels, own))
