"""ZS-YOLO's training and test sets."""

from collections.abc import Collection, Iterable
from typing import Any

from mmdet.registry import DATASETS

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.datasets.source import SourceConfig, has_area, read_records
from mmdet_anyshot.datasets.split_dataset import SplitDataset
from mmdet_anyshot.errors import AnyShotError

TEST_SETS = ('seen', 'unseen', 'mix')
_PARTS = {'train': ('seen',), 'test': TEST_SETS, **{f'test-{kind}': (kind,) for kind in TEST_SETS}}


def photo_kind(labels: Iterable[int], unseen: Collection[int]) -> str:
    """Which of ``TEST_SETS`` a photo is in, by the labels of its objects that are not difficult."""
    kinds = {'unseen' if label in unseen else 'seen' for label in labels} or {'seen'}
    return 'mix' if len(kinds) > 1 else kinds.pop()


def _plain(record: dict) -> list[dict]:
    return [item for item in record['instances'] if not item['ignore_flag']]


@DATASETS.register_module()
class ZeroShotDataset(SplitDataset):
    """Photos chosen by whether their objects are of seen classes, unseen ones or both.

    Difficult and crowd objects do not count as present. Photos with an object of a class outside
    the split are in no part.

    Args:
        part: ``'train'``, ``'test-seen'``, ``'test-unseen'``, ``'test-mix'``, or ``'test'`` for
            all three, which ``ZeroShotMetric`` scores apart.
        train_dataset: The training data. Its photos with unseen objects are never trained on, so
            the paper adds them to Test-Unseen and Test-Mix.
        difficult: What difficult and crowd objects are in training: ``'ignore'``, or
            ``'background'`` as in the paper.
    """

    def __init__(
        self,
        *,
        part: str,
        train_dataset: SourceConfig | None = None,
        difficult: str = 'ignore',
        **kwargs: Any,
    ) -> None:
        if part not in _PARTS:
            raise AnyShotError(f'part is {part!r}; choose from {quoted(_PARTS)}.')
        if difficult not in ('ignore', 'background'):
            raise AnyShotError(f"difficult is {difficult!r}; use 'ignore' or 'background'.")
        self.part, self.train_dataset, self.difficult = part, train_dataset, difficult
        super().__init__(**kwargs)

    def _of_kinds(self, records: list[dict], kinds: Collection[str]) -> list[dict]:
        unseen = set(self.split.novel_labels)
        return [
            record
            for record in records
            if not record['has_other_classes']
            and photo_kind((item['bbox_label'] for item in _plain(record)), unseen) in kinds
        ]

    def _for_training(self, record: dict) -> dict:
        objects = record['instances'] if self.difficult == 'ignore' else _plain(record)
        seen = [item for item in objects if item['bbox_label'] in self.split.base_labels]
        return {
            **record,
            'instances': [item for item in seen if has_area(item, record)],
            'partial': len(seen) < len(objects),  # an unseen class's box is held back even so
        }

    def select(self, records: list[dict]) -> list[dict]:
        kinds = set(_PARTS[self.part])
        selected = self._of_kinds(records, kinds)
        if self.part == 'train':
            return list(map(self._for_training, selected))
        if self.train_dataset:
            selected += self._of_kinds(
                read_records(self.train_dataset, self.split), kinds - {'seen'}
            )
        return selected
