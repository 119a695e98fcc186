"""Class names, base and novel splits, and class vectors."""

from mmdet_anyshot.classes.splits import ClassSplit, SplitSpec
from mmdet_anyshot.classes.vectors import SentenceVectors, WordVectors

__all__ = ['ClassSplit', 'SentenceVectors', 'SplitSpec', 'WordVectors']
