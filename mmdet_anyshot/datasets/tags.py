"""Which image-level tags an experiment may use."""

from collections.abc import Sequence

import numpy as np

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN
from mmdet_anyshot.datasets.source import class_rng, labels_in


def tag_table(
    records: Sequence[dict], split: ClassSplit, budget: int | None = None, seed: int = 0
) -> np.ndarray:
    """(photos, classes) of PRESENT, ABSENT or UNKNOWN. Difficult and crowd objects are present.

    With a ``budget``, that many photos of each novel class are drawn and tagged in full. In all
    other photos the novel classes are unknown; base tags are free, as they follow from the boxes.
    """
    table = np.full((len(records), len(split.classes)), ABSENT, dtype=np.int8)
    for row, record in zip(table, records, strict=True):
        row[list(labels_in(record))] = PRESENT
    if budget is not None:
        untagged = np.ones(len(records), dtype=bool)
        for label in split.novel_labels:
            photos = np.flatnonzero(table[:, label] == PRESENT).tolist()
            class_rng('tags', split.classes[label], seed).shuffle(photos)
            untagged[photos[:budget]] = False
        table[np.flatnonzero(untagged)[:, None], split.novel_labels] = UNKNOWN
    return table


def repeats_for_budget(table: np.ndarray, split: ClassSplit) -> np.ndarray:
    """How often to show each photo, for novel classes to come up as often as base ones."""
    counts = (table == PRESENT).sum(axis=0)
    base, novel = (np.median(counts[labels]) for labels in (split.base_labels, split.novel_labels))
    repeats = max(1, round(base / max(novel, 1)))
    return np.where(has_novel_tag(table, split), repeats, 1)


def has_novel_tag(table: np.ndarray, split: ClassSplit) -> np.ndarray:
    return (table[:, split.novel_labels] == PRESENT).any(axis=1)
