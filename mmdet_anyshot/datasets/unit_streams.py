"""The labels that UniT trains on. No box of a novel class leaves here, but for the k shots."""

from typing import Any

import numpy as np
from mmdet.datasets import ConcatDataset
from mmdet.registry import DATASETS

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.datasets.shots import Shot, choose_shots
from mmdet_anyshot.datasets.source import SourceConfig, has_area, read_records
from mmdet_anyshot.datasets.split_dataset import SplitDataset
from mmdet_anyshot.datasets.tags import has_novel_tag, repeats_for_budget, tag_table
from mmdet_anyshot.errors import AnyShotError


class _TrainingLabels(SplitDataset):
    """What the training wrappers share.

    Args:
        difficult: What base boxes flagged as difficult or crowd are: ``'ignore'`` or ``'train'``.
        tag_budget: How many photos of each novel class are tagged, drawn by ``tag_seed``. By
            default, all.
        shots: k. Outside ``KShotDataset`` it matters only with a ``tag_budget``: whoever drew a
            box has also told us that its class is in the photo.
        shot_files: A path pattern with ``{k}`` and ``{name}`` for the published lists. By default
            the shots are drawn by ``shot_seed``.
    """

    def __init__(
        self,
        *,
        difficult: str = 'ignore',
        tag_budget: int | None = None,
        tag_seed: int = 0,
        shots: int = 0,
        shot_seed: int = 0,
        shot_files: str | None = None,
        **kwargs: Any,
    ) -> None:
        if difficult not in ('ignore', 'train'):
            raise AnyShotError(f"difficult is {difficult!r}; use 'ignore' or 'train'.")
        if tag_budget is not None and tag_budget < 0:
            raise AnyShotError(f'tag_budget is {tag_budget}; it counts photos, so use 0 or more.')
        self.difficult, self.tag_budget, self.tag_seed = difficult, tag_budget, tag_seed
        self.shots, self.shot_seed, self.shot_files = shots, shot_seed, shot_files
        super().__init__(**kwargs)

    def chosen_shots(self, records: list[dict]) -> set[Shot]:
        return choose_shots(records, self.split, self.shots, self.shot_seed, self.shot_files)

    def tags(self, records: list[dict]) -> np.ndarray:
        table = tag_table(records, self.split, self.tag_budget, self.tag_seed)
        if self.shots and self.tag_budget is not None:
            for photo, index in self.chosen_shots(records):
                table[photo, records[photo]['instances'][index]['bbox_label']] = PRESENT
        return table

    def with_base_boxes(self, records: list[dict], tags: np.ndarray) -> list[dict]:
        base = set(self.split.base_labels)
        kept = []
        for record, partial in zip(records, has_novel_tag(tags, self.split), strict=True):
            objects = [item for item in record['instances'] if item['bbox_label'] in base]
            objects = [item for item in objects if has_area(item, record)]
            if self.difficult == 'train':
                objects = [{**item, 'ignore_flag': 0} for item in objects]
            kept.append({**record, 'instances': objects, 'partial': bool(partial)})
        return kept

    def with_tags(self, records: list[dict], tags: np.ndarray) -> list[dict]:
        tagged = [{**record, 'tags': row} for record, row in zip(records, tags, strict=True)]
        if self.tag_budget is None or not self.split.novel:
            return tagged
        repeats = repeats_for_budget(tags, self.split)
        return [record for record, count in zip(tagged, repeats, strict=True) for _ in range(count)]


def _has_box(record: dict) -> bool:
    return any(not item['ignore_flag'] for item in record['instances'])


def with_boxes_repeated(records: list[dict]) -> list[dict]:
    """Where few photos have boxes, repeat those until they make up about a quarter."""
    boxed = list(filter(_has_box, records))
    return records + boxed * (len(records) // (3 * len(boxed)) if boxed else 0)


@DATASETS.register_module()
class BaseBoxesDataset(_TrainingLabels):
    """The photos that have a box of a base class, with those boxes only."""

    def select(self, records: list[dict]) -> list[dict]:
        return list(filter(_has_box, self.with_base_boxes(records, self.tags(records))))


@DATASETS.register_module()
class TagsDataset(_TrainingLabels):
    """Every photo with its tags, and no boxes."""

    def select(self, records: list[dict]) -> list[dict]:
        bare = [{**record, 'instances': [], 'boxed': False} for record in records]
        return self.with_tags(bare, self.tags(records))


@DATASETS.register_module()
class BoxesAndTagsDataset(_TrainingLabels):
    """Every photo with its base boxes and its tags, so that one pass feeds both losses."""

    def select(self, records: list[dict]) -> list[dict]:
        tags = self.tags(records)
        return self.with_tags(self.with_base_boxes(records, tags), tags)


@DATASETS.register_module()
class KShotDataset(_TrainingLabels):
    """Exactly ``shots`` boxes of each class, base and novel, for fine-tuning."""

    def select(self, records: list[dict]) -> list[dict]:
        chosen = self.chosen_shots(records)
        tagged_novel = has_novel_tag(self.tags(records), self.split)
        base = set(self.split.base_labels)
        selected = []
        for photo in sorted({photo for photo, _ in chosen}):
            objects = records[photo]['instances']
            kept = [item for index, item in enumerate(objects) if (photo, index) in chosen]
            # How many novel boxes a photo has is not ours to know: one shot says only "some".
            base_count = sum(item['bbox_label'] in base for item in objects)
            whole = len(kept) == base_count and all(item['bbox_label'] in base for item in kept)
            partial = bool(tagged_novel[photo]) or not whole
            selected.append({**records[photo], 'instances': kept, 'partial': partial})
        return selected


@DATASETS.register_module()
class ShotsAndTagsDataset(_TrainingLabels):
    """Tags, and ``shots`` boxes of each novel class, for fine-tuning the class-map recipe."""

    def select(self, records: list[dict]) -> list[dict]:
        chosen, tags = self.chosen_shots(records), self.tags(records)
        novel, selected = set(self.split.novel_labels), []
        for photo, (record, row) in enumerate(zip(records, tags, strict=True)):
            objects = enumerate(record['instances'])
            shots = [
                item for i, item in objects if (photo, i) in chosen and item['bbox_label'] in novel
            ]
            selected.append({**record, 'instances': shots, 'tags': row})
        return with_boxes_repeated(selected)


@DATASETS.register_module()
class TwoStreamDataset(ConcatDataset):
    """``BaseBoxesDataset`` and then ``TagsDataset``, for ``MultiSourceSampler`` to mix."""

    @collector_paused()
    def __init__(
        self, *, dataset: SourceConfig, split: SplitSpec, lazy_init: bool = False, **kwargs: Any
    ) -> None:
        records = read_records(dataset, ClassSplit.of(split))
        shared = dict(dataset=dataset, split=split, records=records, **kwargs)
        super().__init__([BaseBoxesDataset(**shared), TagsDataset(**shared)], lazy_init=lazy_init)
