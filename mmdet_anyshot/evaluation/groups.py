"""Reporting per-class figures as base, novel and all."""

import numpy as np
from mmengine.logging import print_log
from terminaltables import AsciiTable

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.errors import AnyShotError


def report_split(dataset_meta: dict, split: SplitSpec | None = None) -> ClassSplit:
    """The split to report by, in the order of the model's labels."""
    labels = dataset_meta.get('split', split)
    if labels is None:
        raise AnyShotError(
            'The metric does not know the split. Wrap the test data in SplitDataset.'
        )
    labelled = ClassSplit.of(labels)
    novel = ClassSplit.of(split or labelled).novel
    indices = sorted(found[0] for found in require_names(novel, labelled.classes, 'The test data'))
    return ClassSplit(labelled.classes, tuple(labelled.classes[index] for index in indices))


def grouped(
    figures: dict[str, np.ndarray], split: ClassSplit, per_class: tuple[str, ...]
) -> dict[str, float]:
    """Turn fractions for each class into ``group/figure`` in percent, and log them as a table.

    NaN marks a class with no true box. It stays out of the means, and has no entry of its own.
    """
    groups = {'base': split.base_labels, 'novel': split.novel_labels}
    groups['all'] = list(range(len(split.classes)))
    singles = {f'class/{name}': [label] for label, name in enumerate(split.classes)}
    results = {}
    for group, labels in (groups | singles).items():
        for figure in figures if group in groups else per_class:
            values = figures[figure][labels]
            if not np.isnan(values).all():
                results[f'{group}/{figure}'] = 100 * float(np.nanmean(values))
    titles = {f'class/{n}': f'{n} (novel)' if n in split.novel else n for n in split.classes}
    rows = [
        [title, *(f'{results.get(f"{group}/{figure}", np.nan):.1f}' for figure in per_class)]
        for group, title in (titles | {group: f'[{group}]' for group in groups}).items()
        if f'{group}/{per_class[0]}' in results
    ]
    print_log('\n' + AsciiTable([['class', *per_class], *rows]).table, 'current')
    return results
