"""COCO's figures for each class, from pycocotools."""

import contextlib
import io
from collections.abc import Sequence

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

_EVERY_IOU, _IOU_50, _IOU_75 = slice(None), slice(0, 1), slice(5, 6)
_SIZES = ('', '_s', '_m', '_l')  # pycocotools' order of areas


def _class_means(values: np.ndarray) -> np.ndarray:
    """Average all axes but the last. pycocotools writes -1 for a class with no true object."""
    means = values.reshape(-1, values.shape[-1]).mean(axis=0)
    return np.where(means < 0, np.nan, means)


def coco_index(
    boxes: list[dict], categories: Sequence[int], sizes: Sequence[tuple[int, int]]
) -> COCO:
    """The photos are numbered from 0, in the order of their ``sizes``."""
    index = COCO()
    index.dataset = dict(
        images=[dict(id=n, width=width, height=height) for n, (width, height) in enumerate(sizes)],
        categories=[dict(id=number) for number in categories],
        annotations=[dict(box, id=number) for number, box in enumerate(boxes, start=1)],
    )
    with contextlib.redirect_stdout(io.StringIO()):
        index.createIndex()
    return index


def coco_figures(
    truth: COCO,
    detections: list[dict],
    categories: Sequence[int],
    photos: Sequence[int],
    kind: str = 'bbox',
    max_detections: int = 100,
) -> dict[str, np.ndarray]:
    """Fractions in the order of ``categories``, and NaN for one with no true object."""
    if kind == 'segm':
        # Given a box, pycocotools would size the mask by it.
        detections = [{k: v for k, v in found.items() if k != 'bbox'} for found in detections]
    with contextlib.redirect_stdout(io.StringIO()):
        truth.dataset.setdefault('info', {})  # loadRes copies it, and many files lack it
        scorer = COCOeval(truth, truth.loadRes(detections) if detections else COCO(), kind)
        scorer.params.catIds, scorer.params.imgIds = categories, photos
        scorer.params.maxDets = [1, 10, max_detections]
        scorer.evaluate()
        scorer.accumulate()
    order = np.searchsorted(scorer.params.catIds, categories)  # evaluate() sorted them
    precision = scorer.eval['precision'][:, :, order]  # (IoU, recall, class, area, most)
    recall = scorer.eval['recall'][:, order]  # (IoU, class, area, most)
    figures = {'AP75': _class_means(precision[_IOU_75, ..., 0, -1])}
    for area, size in enumerate(_SIZES):
        figures[f'AP{size}'] = _class_means(precision[_EVERY_IOU, ..., area, -1])
        figures[f'AP50{size}'] = _class_means(precision[_IOU_50, ..., area, -1])
        figures[f'AR{max_detections}{size}'] = _class_means(recall[..., area, -1])
    figures.update(AR1=_class_means(recall[..., 0, 0]), AR10=_class_means(recall[..., 0, 1]))
    return figures
