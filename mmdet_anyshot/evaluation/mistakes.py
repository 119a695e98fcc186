"""What became of each true box and each detection, whatever its class."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from mmdet.evaluation.functional import bbox_overlaps

from mmdet_anyshot.collection.detections import Detection
from mmdet_anyshot.collection.listings import Corners

_MIN_IOU = 0.5


class TrueBox(NamedTuple):
    name: str
    box: Corners
    ignored: bool = False


class Pair(NamedTuple):
    """A miss has nothing ``found``, and a false alarm has no ``truth``."""

    truth: TrueBox | None
    found: Detection | None

    @property
    def names(self) -> tuple[str | None, str | None]:
        return self.truth.name if self.truth else None, self.found.name if self.found else None


def overlaps(truths: Sequence[TrueBox], detections: Sequence[Detection]) -> np.ndarray:
    return bbox_overlaps(
        *(np.reshape([i.box for i in own], (-1, 4)) for own in (truths, detections))
    )


def pairs(truths: Sequence[TrueBox], detections: Sequence[Detection]) -> Iterator[Pair]:
    """One photo's boxes, each used once. Boxes pair by their overlap, and within a class first."""
    ious = overlaps(truths, detections)
    alike = np.reshape([t.name == d.name for t in truths for d in detections], ious.shape)
    worth = (ious > _MIN_IOU) * (ious + 2 * alike)
    chosen = zip(*scipy.optimize.linear_sum_assignment(worth, maximize=True), strict=True)
    partner = {row: column for row, column in chosen if worth[row, column]}
    for row, truth in enumerate(truths):
        if not truth.ignored:
            yield Pair(truth, detections[partner[row]] if row in partner else None)
    for column in sorted(set(range(len(detections))) - set(partner.values())):
        yield Pair(None, detections[column])
