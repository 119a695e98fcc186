"""COCO AP by base, novel, all and class."""

import contextlib
import io
import tempfile
from typing import Any

import numpy as np
from mmdet.datasets.api_wrappers import COCOeval
from mmdet.evaluation import CocoMetric
from mmdet.registry import METRICS
from mmengine.fileio import load

from mmdet_anyshot.classes import SplitSpec
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.groups import grouped, report_split

_EVERY_IOU, _IOU_50, _IOU_75 = slice(None), slice(0, 1), slice(5, 6)
_SIZES = ('', '_s', '_m', '_l')  # pycocotools' order of areas


def _class_means(values: np.ndarray) -> np.ndarray:
    """Average all axes but the last. pycocotools writes -1 for a class with no true object."""
    means = values.reshape(-1, values.shape[-1]).mean(axis=0)
    return np.where(means < 0, np.nan, means)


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

    def _figures(
        self, kind: str, detections: list[dict], photos: list[int]
    ) -> dict[str, np.ndarray]:
        if kind == 'segm':
            # Given a box, pycocotools would size the mask by it.
            detections = [{k: v for k, v in found.items() if k != 'bbox'} for found in detections]
        with contextlib.redirect_stdout(io.StringIO()):
            self._coco_api.dataset.setdefault(
                'info', {}
            )  # loadRes copies it, and many files lack it
            found = self._coco_api.loadRes(detections) if detections else type(self._coco_api)()
            scorer = COCOeval(self._coco_api, found, kind)
            scorer.params.catIds, scorer.params.imgIds = self.cat_ids, photos
            scorer.evaluate()
            scorer.accumulate()
        order = np.searchsorted(scorer.params.catIds, self.cat_ids)  # evaluate() sorted them
        precision = scorer.eval['precision'][:, :, order]  # (IoU, recall, class, area, most)
        recall = scorer.eval['recall'][:, order]  # (IoU, class, area, most)
        figures = {'AP75': _class_means(precision[_IOU_75, ..., 0, -1])}
        for area, size in enumerate(_SIZES):
            figures[f'AP{size}'] = _class_means(precision[_EVERY_IOU, ..., area, -1])
            figures[f'AP50{size}'] = _class_means(precision[_IOU_50, ..., area, -1])
            figures[f'AR100{size}'] = _class_means(recall[..., area, -1])
        figures.update(AR1=_class_means(recall[..., 0, 0]), AR10=_class_means(recall[..., 0, 1]))
        return {f'{kind}_{name}': values for name, values in figures.items()}

    def compute_metrics(self, results: list) -> dict[str, float]:
        split = report_split(self.dataset_meta, self.split)
        categories = list(self._coco_api.cats.values())
        places = require_names(split.classes, [c['name'] for c in categories], self.ann_file)
        self.cat_ids = [categories[found[0]]['id'] for found in places]
        predictions = [prediction for _, prediction in results]
        photos = [prediction['img_id'] for prediction in predictions]
        if not set(photos) <= set(self._coco_api.imgs):
            raise AnyShotError(
                f"{self.ann_file} lacks some test photos. Use the test data's ann_file."
            )
        figures = {}
        with tempfile.TemporaryDirectory() as scratch:
            files = self.results2json(predictions, self.outfile_prefix or f'{scratch}/results')
            if self.format_only:
                return {}
            for kind in self.metrics:
                if kind not in files:
                    raise AnyShotError("The model predicts no masks, so it has no 'segm' metric.")
                figures.update(self._figures(kind, load(files[kind]), photos))
        return grouped(
            figures, split, tuple(f'{k}_{f}' for k in self.metrics for f in ('AP', 'AP50'))
        )
