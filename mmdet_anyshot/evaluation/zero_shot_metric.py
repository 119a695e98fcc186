"""ZS-YOLO's class-agnostic figures, for Test-Seen, Test-Unseen and Test-Mix at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.evaluation import bbox_overlaps
from mmdet.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmdet_anyshot.datasets.zero_shot import TEST_SETS, photo_kind
from mmdet_anyshot.evaluation.groups import report_split
from mmdet_anyshot.evaluation.matches import Matches
from mmdet_anyshot.evaluation.voc_metric import voc07_curves
from mmdet_anyshot.files import write_json

THRESHOLDS = np.arange(101) / 100
_RECALL_IOUS = np.linspace(0.5, 0.95, 10)


def at_thresholds(scores: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """A running figure over the ranked detections, read where they fall below each threshold."""
    accepted = len(scores) - np.searchsorted(np.sort(scores), THRESHOLDS.astype(scores.dtype))
    return np.concatenate([[0], curve])[accepted]


def average_f_score(precision: np.ndarray, recall: np.ndarray) -> float:
    return float(np.mean(2 * precision * recall / np.maximum(precision + recall, 1e-12)))


def _best_fits(detections: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Each true box's IoU with a detection of its own, pairing the best fits first."""
    ious = bbox_overlaps(truths, detections[:, :4], use_legacy_coordinate=True)
    fits = np.zeros(len(truths))
    for _ in range(min(ious.shape)):
        truth, detection = np.unravel_index(ious.argmax(), ious.shape)
        fits[truth] = ious[truth, detection]
        ious[truth], ious[:, detection] = -1, -1
    return fits


def average_recall(detections: Sequence[np.ndarray], truths: Sequence[dict], most: int) -> float:
    """Recall with ``most`` boxes a photo, averaged over IoU 0.5 to 0.95."""
    pairs = zip(detections, truths, strict=True)
    fits = np.concatenate([_best_fits(found[:most], truth['bboxes']) for found, truth in pairs])
    return float(np.mean(fits[:, None] >= _RECALL_IOUS))


@METRICS.register_module()
class ZeroShotMetric(BaseMetric):
    """11-point AP, average F-score, and average recall at 10 and 100 boxes, in percent.

    Args:
        curves_file: Where to write precision against recall and recall against confidence, as JSON.
        resamples: Also give ``AP_resampled``, an array for so many draws of the photos.
    """

    default_prefix = 'zero_shot'

    def __init__(self, curves_file: str | None = None, resamples: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.curves_file, self.resamples = curves_file, resamples

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            found = sample['pred_instances']
            detections = np.column_stack([found[key].cpu().numpy() for key in ('bboxes', 'scores')])
            truth = {'classes': sample['gt_instances']['labels'].tolist()}
            for suffix, group in (('', 'gt_instances'), ('_ignore', 'ignored_instances')):
                boxes = sample[group]['bboxes'].cpu().numpy()
                truth |= {f'bboxes{suffix}': boxes, f'labels{suffix}': np.zeros(len(boxes), int)}
            self.results.append((truth, detections[np.argsort(-detections[:, 4], kind='stable')]))

    def compute_metrics(self, results: list) -> dict[str, Any]:
        unseen = set(report_split(self.dataset_meta).novel_labels)
        figures: dict[str, Any] = {}
        curves = {}
        for kind in TEST_SETS:
            photos = [pair for pair in results if photo_kind(pair[0]['classes'], unseen) == kind]
            if not any(truth['classes'] for truth, _ in photos):
                continue
            truths, detections = zip(*photos, strict=True)
            (ranked,) = voc07_curves([[found] for found in detections], truths)
            scores = np.concatenate(detections)[:, 4]
            precision, recall = (
                at_thresholds(scores, ranked[key]) for key in ('precision', 'recall')
            )
            fractions = {'AP': ranked['ap'], 'F': average_f_score(precision, recall)}
            fractions |= {
                f'AR{most}': average_recall(detections, truths, most) for most in (10, 100)
            }
            figures |= {f'{kind}/{name}': 100 * float(value) for name, value in fractions.items()}
            if self.resamples:
                rows = [(found, own['bboxes'], own['bboxes_ignore']) for own, found in photos]
                figures[f'{kind}/AP_resampled'] = 100 * Matches.of(rows).resampled(self.resamples)
            best = [ranked['precision'][ranked['recall'] >= r].max(initial=0) for r in THRESHOLDS]
            curves[kind] = {
                'precision_at_recall': list(map(float, best)),
                'recall_at_confidence': recall.tolist(),
            }
        if self.curves_file:
            write_json(self.curves_file, curves)
        return figures
