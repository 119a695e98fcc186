"""Wrappers over any stock dataset, and pipeline steps."""

from mmdet_anyshot.datasets.collection_dataset import CollectionDataset
from mmdet_anyshot.datasets.split_dataset import SplitDataset
from mmdet_anyshot.datasets.transforms import LoadTokens, ResizeToTokens
from mmdet_anyshot.datasets.unit_streams import (
    BaseBoxesDataset,
    BoxesAndTagsDataset,
    KShotDataset,
    ShotsAndTagsDataset,
    TagsDataset,
    TwoStreamDataset,
)
from mmdet_anyshot.datasets.zero_shot import ZeroShotDataset

__all__ = [
    'BaseBoxesDataset',
    'BoxesAndTagsDataset',
    'CollectionDataset',
    'KShotDataset',
    'LoadTokens',
    'ResizeToTokens',
    'ShotsAndTagsDataset',
    'SplitDataset',
    'TagsDataset',
    'TwoStreamDataset',
    'ZeroShotDataset',
]
