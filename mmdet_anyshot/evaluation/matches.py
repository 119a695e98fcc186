"""One class's detections, matched to true boxes photo by photo, so that photos can be resampled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from mmdet.evaluation.functional.mean_ap import average_precision, tpfp_default

from mmdet_anyshot.evaluation.voc_metric import ABOVE_HALF

_RESAMPLES, _INTERVAL = 200, (0.1, 0.9)


@dataclass(frozen=True)
class Matches:
    """``scores``, ``hits`` and ``photos`` have a row for each detection, the best first.

    ``objects`` counts the true boxes of each photo.
    """

    scores: np.ndarray
    hits: np.ndarray
    photos: np.ndarray
    objects: np.ndarray

    @classmethod
    def of(cls, photos: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Matches:
        """Each photo is its detections (N, 5), true boxes and ignored ones, matched as VOC does."""
        rows = []
        for number, (found, truth, ignored) in enumerate(photos):
            (hit,), (miss,) = tpfp_default(
                found, truth, ignored, ABOVE_HALF, use_legacy_coordinate=True
            )
            rows.append(np.c_[found[:, 4], hit, np.full(len(found), number)][hit + miss > 0])
        table = np.concatenate(rows)
        scores, hits, numbers = table[np.argsort(-table[:, 0], kind='stable')].T
        objects = np.array([len(truth) for _, truth, _ in photos])
        return cls(scores, hits > 0, numbers.astype(int), objects)

    def curve(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision down to each detection, counting photos ``weights`` times."""
        weights = np.ones(len(self.objects)) if weights is None else weights
        found, hits = (np.cumsum(weights[self.photos] * counts) for counts in (1, self.hits))
        return hits / max(weights @ self.objects, 1), hits / found.clip(min=1)

    def ap50(self, weights: np.ndarray | None = None) -> float:
        return float(average_precision(*self.curve(weights), mode='11points'))

    def resampled(self, times: int) -> np.ndarray:
        """The AP50s when the photos are drawn again: the same draws for any run on these photos."""
        count = len(self.objects)
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, times)
        return np.array([self.ap50(own) for own in draws if own @ self.objects])

    def interval(self) -> np.ndarray:
        """Where four in five of the ``resampled`` AP50s lie.

        Four hits of four would always give 1, so it is at least Jeffreys' for so many objects.
        """
        objects, ap50 = self.objects.sum(), self.ap50()
        drawn = np.quantile(self.resampled(_RESAMPLES), _INTERVAL)
        counted = scipy.special.betaincinv(
            ap50 * objects + 0.5, (1 - ap50) * objects + 0.5, _INTERVAL
        )
        return np.array([min(drawn[0], counted[0]), max(drawn[1], counted[1])])

    def f1(self, thresholds: np.ndarray) -> np.ndarray:
        kept = self.scores >= thresholds[:, None]
        return 2 * (kept & self.hits).sum(axis=1) / (kept.sum(axis=1) + self.objects.sum())
