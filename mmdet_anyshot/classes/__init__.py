"""Class names, base and novel splits, and class vectors."""

from mmdet_anyshot.classes.prototypes import (
    APYAttributes,
    OneHotVectors,
    RandomVectors,
    ReducedWordVectors,
    TableVectors,
)
from mmdet_anyshot.classes.splits import ClassSplit, SplitSpec
from mmdet_anyshot.classes.vectors import SentenceVectors, WordVectors

__all__ = [
    'APYAttributes',
    'ClassSplit',
    'OneHotVectors',
    'RandomVectors',
    'ReducedWordVectors',
    'SentenceVectors',
    'SplitSpec',
    'TableVectors',
    'WordVectors',
]
