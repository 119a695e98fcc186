"""How well a zero-shot detector names objects when it is given their boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmdet_anyshot.evaluation.groups import grouped, report_split


@METRICS.register_module()
class TrueBoxAccuracy(BaseMetric):
    """For each class, the percentage of its true boxes that get its name; and their means."""

    default_prefix = 'true_boxes'

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for truth in (sample['gt_instances'] for sample in data_samples):
            self.results.append([truth[key].cpu().numpy() for key in ('labels', 'named_labels')])

    def compute_metrics(self, results: list) -> dict[str, float]:
        split = report_split(self.dataset_meta)
        labels, named = np.concatenate(results, axis=1)
        right, total = (
            np.bincount(rows, minlength=len(split.classes))
            for rows in (labels[labels == named], labels)
        )
        accuracy = np.where(total > 0, right / np.maximum(total, 1), np.nan)
        return grouped({'accuracy': accuracy}, split, per_class=('accuracy',))
