"""Model-labelled outlines for the boxes of a stock dataset."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from mmdet_anyshot.collection.listings import Outlines, hull
from mmdet_anyshot.collection.outlines import NO_MASK, from_mask
from mmdet_anyshot.datasets.source import read_leaf
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.files import write_json

_MIN_SPAN = 0.75  # of a box's width and height; a mask that spans less is of a part


def _within(mask: np.ndarray, box: list[float]) -> Outlines:
    """The person's box decides where the object ends."""
    left, top, right, bottom = (round(side) for side in box)
    outlines = from_mask(mask[top : bottom + 1, left : right + 1], (left, top))
    if not outlines:
        return ()
    spans = np.ptp(np.reshape(hull(sum(outlines, ())), (2, 2)), axis=0)
    return outlines if (spans >= _MIN_SPAN * np.array([right - left, bottom - top])).all() else ()


def write_outlined(dataset: Mapping, teacher: Callable, out: Path) -> None:
    """A COCO file of one class, ``object``. A box whose mask is in doubt gets an empty outline."""
    images: list[dict] = []
    objects: list[dict] = []
    for number, record in enumerate(progress(read_leaf(dataset)[0], 'Outlining')):
        boxes = [item['bbox'] for item in record['instances'] if not item['ignore_flag']]
        with Image.open(record['img_path']) as image:
            masks = teacher(image.convert('RGB'), boxes) if boxes else []
        size = dict(width=image.width, height=image.height)
        images.append(dict(id=number, file_name=record['img_path'], **size))
        for box, mask in zip(boxes, masks, strict=True):
            width, height = box[2] - box[0], box[3] - box[1]
            objects.append(
                dict(
                    id=len(objects),
                    image_id=number,
                    category_id=0,
                    bbox=[*box[:2], width, height],
                    area=width * height,
                    segmentation=_within(np.asarray(mask), box) or NO_MASK,
                )
            )
    categories = [dict(id=0, name='object')]
    write_json(out, dict(images=images, annotations=objects, categories=categories))
