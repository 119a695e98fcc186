"""VOC07 AP by base, novel, all and class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.evaluation import VOCMetric
from mmdet.registry import METRICS

from mmdet_anyshot.classes import SplitSpec
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.compat.mean_ap import eval_map
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.groups import grouped, report_split

# VOC wants an IoU above 0.5; stock code accepts 0.5 itself.
ABOVE_HALF = float(np.nextafter(np.float32(0.5), np.float32(1)))
_SIDES = {'AP50': (0, 1e9), 'AP50_s': (0, 32), 'AP50_m': (32, 96), 'AP50_l': (96, 1e9)}


def voc07_curves(detections: Sequence, truths: Sequence[dict], **kwargs: Any) -> list[dict]:
    """For each class: 11-point ``ap``, ``recall``, ``precision`` and ``num_gts``."""
    return eval_map(
        detections,
        truths,
        iou_thr=ABOVE_HALF,
        eval_mode='11points',
        use_legacy_coordinate=True,
        logger='silent',
        **kwargs,
    )[1]


@METRICS.register_module()
class SplitVOCMetric(VOCMetric):
    """11-point AP50 in percent, also by COCO's object sizes. Difficult boxes count neither way.

    Args:
        split: Which classes to report as novel. By default, those of the ``SplitDataset``.
    """

    default_prefix = 'voc'

    def __init__(
        self, split: SplitSpec | None = None, collect_device: str = 'cpu', prefix: str | None = None
    ) -> None:
        super().__init__(collect_device=collect_device, prefix=prefix)
        self.split = split

    def compute_metrics(self, results: list) -> dict[str, float]:
        if not {'split', 'dataset_type'} & set(self.dataset_meta):
            # Only VOCDataset, which sets the second, surely numbers its boxes by `classes`.
            raise AnyShotError('SplitVOCMetric needs the test data wrapped in SplitDataset.')
        split = report_split(self.dataset_meta, self.split)
        truths, detections = zip(*results, strict=True)
        # A stock dataset may number its boxes in another order than the model.
        indices = require_names(split.classes, self.dataset_meta['classes'], 'The test data')
        relabel = np.full(len(self.dataset_meta['classes']), -1)
        relabel[[found[0] for found in indices]] = range(len(indices))
        relabelled = [
            {**t, **{k: relabel[t[k]] for k in ('labels', 'labels_ignore')}} for t in truths
        ]
        curves = voc07_curves(detections, relabelled, scale_ranges=list(_SIDES.values()))
        ap = np.array([np.where(c['num_gts'] > 0, c['ap'], np.nan) for c in curves[: len(indices)]])
        return grouped(dict(zip(_SIDES, ap.T, strict=True)), split, per_class=('AP50',))
