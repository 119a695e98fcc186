"""The wrapper that every other wrapper narrows."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.datasets.source import SourceConfig, leaf_configs, read_records
from mmdet_anyshot.errors import AnyShotError


@DATASETS.register_module()
class SplitDataset(BaseDetDataset):
    """Every photo and box of stock datasets, labelled in the split's order. Use it to evaluate.

    After the pipeline, so that stock pipelines work unchanged, each data sample gets:

    - ``split``, which models check against their own;
    - ``boxed``: whether its boxes are labels to train on;
    - ``tags``, if it has any: (classes,) of 1 present, 0 absent, -1 unknown;
    - ``gt_instances.partial``: whether the photo is known to hold objects without a box.

    Args:
        dataset: The config of any stock dataset, or a list of them.
        split: A published split's name, or ``dict(base=[...], novel=[...])``.
        pipeline: By default, that of the wrapped dataset.
        records: What ``read_records`` gave for this dataset, to save reading it again.
    """

    def __init__(
        self,
        *,
        dataset: SourceConfig,
        split: SplitSpec,
        pipeline: Sequence | None = None,
        records: list[dict] | None = None,
        **kwargs: Any,
    ) -> None:
        self.source = dataset
        self.split = ClassSplit.of(split)
        self._records = records
        if pipeline is None:
            pipeline = next(leaf_configs(dataset)).get('pipeline', [])
        metainfo = {'classes': self.split.classes, 'split': self.split.to_dict()}
        with collector_paused():
            super().__init__(pipeline=pipeline, metainfo=metainfo, **kwargs)

    def select(self, records: list[dict]) -> list[dict]:
        """The photos and labels that this wrapper passes on. It must not change ``records``."""
        return records

    def load_data_list(self) -> list[dict]:
        records, self._records = self._records or read_records(self.source, self.split), None
        selected = self.select(records)
        if not selected:
            files = ', '.join(str(leaf.get('ann_file')) for leaf in leaf_configs(self.source))
            raise AnyShotError(
                f'{type(self).__name__} finds no photo to use in {files}. Check the split.'
            )
        return selected

    def prepare_data(self, idx: int) -> Any:
        record = self.get_data_info(idx)
        tags, boxed, partial = (record.pop(key, None) for key in ('tags', 'boxed', 'partial'))
        packed = self.pipeline(record)
        if packed is not None and hasattr(sample := packed.get('data_samples'), 'gt_instances'):
            sample.set_metainfo({'split': self.split.as_json, 'boxed': boxed is not False})
            sample.gt_instances.set_metainfo({'partial': bool(partial)})
            if tags is not None:
                sample.tags = torch.tensor(tags)
        return packed
