"""A user's collection as training data."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import DATASETS

from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN, Box
from mmdet_anyshot.collection.outlines import NO_MASK
from mmdet_anyshot.datasets.split_dataset import SplitDataset
from mmdet_anyshot.datasets.unit_streams import with_boxes_repeated
from mmdet_anyshot.features.encoded import EncodedView
from mmdet_anyshot.features.views import View
from mmdet_anyshot.files import atomic_path

_MAX_REPEATS = 8
_MIN_VISIBLE = 0.5  # of a box in a tile, for it to count as an object there


@dataclass
class EncodedPhoto:
    """A ``LabelledPhoto`` with its ``views``, the first of which is the whole."""

    name: str
    tags: np.ndarray
    boxes: list[Box]
    views: list[EncodedView]
    complete: bool | None = None
    video: str | None = None
    copies: list[str] = field(default_factory=list)  # its names in other class folders
    zooms: list[EncodedView] = field(default_factory=list)  # for training alone


def _record(
    photo: EncodedPhoto, seen: EncodedView, labels: Sequence[int], partly_boxed: Sequence[int]
) -> dict:
    """A tile has the boxes that reach into it, and the tags that follow from those."""
    boxes = seen.view.from_photo([box.corners for box in photo.boxes], seen.size).reshape(-1, 4)
    clipped = boxes.clip(0, seen.size * 2)
    visible = np.prod(clipped[:, 2:] - clipped[:, :2], 1) / np.prod(boxes[:, 2:] - boxes[:, :2], 1)
    inside = [(photo.boxes[i], i) for i in np.flatnonzero(visible).tolist()]
    tags = photo.tags.copy()
    partial = {True: [], False: labels, None: partly_boxed}[photo.complete]
    if seen is not photo.views[0]:
        tags[tags == PRESENT] = UNKNOWN
        tags[[box.label for box in photo.boxes if labels[box.label] not in partial]] = ABSENT
        tags[[box.label for box, _ in inside]] = UNKNOWN
        tags[[box.label for box, i in inside if visible[i] >= _MIN_VISIBLE]] = PRESENT
    instances = [
        dict(
            bbox=clipped[i].tolist(),
            bbox_label=labels[box.label],
            ignore_flag=bool(box.ignored or visible[i] < _MIN_VISIBLE),
            mask=[seen.view.from_photo(xy, seen.size).tolist() for xy in box.outlines] or NO_MASK,
        )
        for box, i in inside
    ]
    return dict(
        encoded=asdict(seen),
        ori_shape=seen.size[::-1],
        tags=tags.tolist(),
        instances=instances,
        partly_boxed=list(partial),
    )


def write_records(
    path: Path, photos: Sequence[EncodedPhoto], labels: Sequence[int], partly_boxed: Sequence[int]
) -> None:
    """``labels`` gives the model's label for each class of the photos' collection."""
    records = [
        _record(photo, seen, labels, partly_boxed)
        for photo in photos
        for seen in photo.views + photo.zooms
    ]
    records = [record for record in records if set(record['tags']) != {UNKNOWN}] or records
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(dict(labels=labels, records=records)))


@DATASETS.register_module()
class CollectionDataset(SplitDataset):
    """What ``write_records`` wrote to ``dataset['ann_file']``. Rare classes and boxes repeat.

    Args:
        boxed_only: Leave out the views that have no box.
    """

    def __init__(self, *, boxed_only: bool = False, **kwargs: Any) -> None:
        self.boxed_only = boxed_only
        super().__init__(**kwargs)

    def load_data_list(self) -> list[dict]:
        content = json.loads(Path(dict(self.source)['ann_file']).read_bytes())  # type: ignore[arg-type]
        records = content['records']
        if self.boxed_only:
            records = [r for r in records if not all(i['ignore_flag'] for i in r['instances'])]
        for record in records:
            view = View(**{key: tuple(sides) for key, sides in record['encoded']['view'].items()})
            record['encoded'] = EncodedView(**record['encoded'] | {'view': view})
        tags = np.full((len(records), len(self.split.classes)), UNKNOWN, dtype=np.int8)
        tags[:, content['labels']] = [record['tags'] for record in records]
        counts = (tags == PRESENT).sum(axis=0)
        rarity = np.sqrt(counts.max() / counts.clip(min=1)).clip(max=_MAX_REPEATS)
        repeats = np.where(tags == PRESENT, rarity, 1).max(axis=1).round().astype(int)
        return with_boxes_repeated(
            [
                {**record, 'tags': row}
                for record, row, count in zip(records, tags, repeats, strict=True)
                for _ in range(count)
            ]
        )
