"""COCO AP by base, novel, all and class."""

import tempfile
from typing import Any

from mmdet.evaluation import CocoMetric
from mmdet.registry import METRICS
from mmengine.fileio import load

from mmdet_anyshot.classes import SplitSpec
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.coco_figures import coco_figures
from mmdet_anyshot.evaluation.groups import grouped, report_split


@METRICS.register_module()
class SplitCocoMetric(CocoMetric):
    """pycocotools' AP and AR, in percent. Categories are matched by name, not by their order.

    Args:
        split: Which classes to report as novel. By default, those of the ``SplitDataset``.
        metric: ``'bbox'``, ``'segm'`` or both.
    """

    def __init__(self, *, ann_file: str, split: SplitSpec | None = None, **kwargs: Any) -> None:
        try:
            super().__init__(ann_file=ann_file, **kwargs)
        except FileNotFoundError as error:
            raise AnyShotError(
                f"{ann_file} does not exist. Correct the evaluator's ann_file."
            ) from error
        if not set(self.metrics) <= {'bbox', 'segm'}:
            raise AnyShotError(f"metric is {self.metrics}; use 'bbox', 'segm' or both.")
        self.split, self.ann_file = split, ann_file

    def compute_metrics(self, results: list) -> dict[str, float]:
        split = report_split(self.dataset_meta, self.split)
        categories = list(self._coco_api.cats.values())
        indices = require_names(split.classes, [c['name'] for c in categories], self.ann_file)
        self.cat_ids = [categories[found[0]]['id'] for found in indices]
        predictions = [prediction for _, prediction in results]
        photos = [prediction['img_id'] for prediction in predictions]
        if not set(photos) <= set(self._coco_api.imgs):
            raise AnyShotError(
                f"{self.ann_file} lacks some test photos. Use the test data's ann_file."
            )
        figures: dict[str, Any] = {}
        with tempfile.TemporaryDirectory() as scratch:
            files = self.results2json(predictions, self.outfile_prefix or f'{scratch}/results')
            if self.format_only:
                return {}
            for kind in self.metrics:
                if kind not in files:
                    raise AnyShotError("The model predicts no masks, so it has no 'segm' metric.")
                own = coco_figures(self._coco_api, load(files[kind]), self.cat_ids, photos, kind)
                figures |= {f'{kind}_{name}': values for name, values in own.items()}
        return grouped(
            figures, split, tuple(f'{k}_{f}' for k in self.metrics for f in ('AP', 'AP50'))
        )
