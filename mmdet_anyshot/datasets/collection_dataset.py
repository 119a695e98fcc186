"""A user's collection as training data."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from mmdet.registry import DATASETS

from mmdet_anyshot.collection.labels import PRESENT, UNKNOWN, Box
from mmdet_anyshot.datasets.split_dataset import SplitDataset
from mmdet_anyshot.datasets.unit_streams import with_boxes_repeated
from mmdet_anyshot.features.encoded import EncodedView
from mmdet_anyshot.features.views import View
from mmdet_anyshot.files import atomic_path

_MAX_REPEATS = 8


@dataclass
class EncodedPhoto:
    """``tags`` and ``boxes`` are as in its collection. The first of its ``views`` is the whole."""

    name: str
    tags: np.ndarray
    boxes: list[Box]
    views: list[EncodedView]
    thumbnail: Path


def write_records(path: Path, photos: Sequence[EncodedPhoto], labels: Sequence[int]) -> None:
    """``labels`` gives the model's label for each class of the photos' collection."""
    records = [
        dict(
            encoded=asdict(seen),
            tags=photo.tags.tolist(),
            instances=[
                dict(
                    bbox=seen.view.from_photo(box.corners, seen.size).tolist(),
                    bbox_label=labels[box.label],
                    ignore_flag=box.ignored,
                )
                for box in photo.boxes
            ],
        )
        for photo in photos
        for seen in photo.views
    ]
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(dict(labels=labels, records=records)))


@DATASETS.register_module()
class CollectionDataset(SplitDataset):
    """What ``write_records`` wrote to ``dataset['ann_file']``. Rare classes and boxes repeat."""

    def load_data_list(self) -> list[dict]:
        content = json.loads(Path(dict(self.source)['ann_file']).read_bytes())  # type: ignore[arg-type]
        records = content['records']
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
