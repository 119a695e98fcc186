"""The annotations of stock datasets, relabelled by class name."""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PureWindowsPath
from xml.etree.ElementTree import ParseError

from mmdet.registry import DATASETS

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names, name_key, require_names
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.compat.annotations import read_with_names
from mmdet_anyshot.datasets.proposal_files import (
    BOXED_CLASSES,
    attach_proposals,
    proposal_path,
    refuse_leak,
)
from mmdet_anyshot.errors import AnyShotError

type SourceConfig = Mapping | Sequence[Mapping]

_WHERE_DATA_GOES = (
    'Put or link the data there, or change the path in the config (see docs/data.md).'
)


def leaf_configs(source: SourceConfig) -> Iterator[Mapping]:
    """The plain datasets in a config. Repeats are dropped, as they would multiply the k shots."""
    if not isinstance(source, Mapping):
        for part in source:
            yield from leaf_configs(part)
    elif source['type'] in ('ConcatDataset', 'RepeatDataset'):
        yield from leaf_configs(source.get('datasets') or source['dataset'])
    elif source['type'] in ('ClassBalancedDataset', 'MultiImageMixDataset'):
        raise AnyShotError(
            f'{source["type"]} would see the boxes of novel classes. Put it around the '
            'mmdet_anyshot dataset, not inside it.'
        )
    else:
        yield source


def read_leaf(config: Mapping) -> tuple[list[dict], list[str], str]:
    # A stock dataset would unpickle its proposal file in full.
    settings = {key: value for key, value in config.items() if key != 'proposal_file'}
    dataset = DATASETS.build({**settings, 'pipeline': [], 'lazy_init': True})
    try:
        records, names = read_with_names(dataset)
    except FileNotFoundError as error:
        raise AnyShotError(f'{error.filename} does not exist. {_WHERE_DATA_GOES}') from error
    except (ValueError, KeyError, AssertionError, ParseError) as error:
        raise AnyShotError(
            f'{config["type"]} cannot read {dataset.ann_file}, or a file that it lists: {error!r}. '
            'Correct the file, or the type of the dataset.'
        ) from error
    if not records:
        raise AnyShotError(f'{dataset.ann_file} lists no photos.')
    paths = (record['img_path'] for record in records)
    if missing := [path for path in paths if '://' not in path and not os.path.exists(path)]:
        raise AnyShotError(
            f'{len(missing)} of the {len(records)} photos in {dataset.ann_file} do not exist, '
            f'such as {missing[0]}. {_WHERE_DATA_GOES}'
        )
    return records, names, dataset.ann_file


def _add_proposals(records: list[dict], config: Mapping, split: ClassSplit) -> None:
    attach_proposals(records, config)
    for classes in {tuple(record['proposals'].get(BOXED_CLASSES, ())) for record in records}:
        refuse_leak(classes, split, proposal_path(config))


@collector_paused()
def read_records(source: SourceConfig, split: ClassSplit) -> list[dict]:
    """MMDetection's per-photo records, with the split's labels.

    Objects of other classes are dropped; their photos have ``has_other_classes`` set.
    """
    leaves = [read_leaf(config) for config in leaf_configs(source)]
    every_name = list(dict.fromkeys(name for _, names, _ in leaves for name in names))
    require_names(split.classes, every_name, ' with '.join(file for *_, file in leaves))
    for config, (records, names, _) in zip(leaf_configs(source), leaves, strict=True):
        if config.get('proposal_file'):
            _add_proposals(records, config, split)
        found = find_names(split.classes, names)
        relabel = {index: label for label, indices in enumerate(found) for index in indices}
        for record in records:
            objects = record.get('instances', [])
            record['instances'] = [item for item in objects if item['bbox_label'] in relabel]
            record['has_other_classes'] = any(
                item['bbox_label'] not in relabel and not item['ignore_flag'] for item in objects
            )
            for item in record['instances']:
                item['bbox_label'] = relabel[item['bbox_label']]
    return [record for records, *_ in leaves for record in records]


def has_area(item: dict, record: dict) -> bool:
    """Whether any of an object's box lies in its photo. If not, it cannot be trained on."""
    left, top, right, bottom = item['bbox']
    width, height = record.get('width', right), record.get('height', bottom)
    return min(right, width) > max(left, 0) and min(bottom, height) > max(top, 0)


def labels_in(record: dict) -> set[int]:
    return {item['bbox_label'] for item in record['instances']}


def class_rng(purpose: str, name: str, seed: int) -> random.Random:
    """Seeded by the class's name, so that a draw does not depend on the other classes."""
    return random.Random(f'{purpose} {name_key(name)} {seed}')


def photo_key(path: str) -> str:
    """A photo's bare name. Lists carry their authors' folders, and COCO 2014 adds a prefix."""
    stem = PureWindowsPath(path.strip('"')).stem
    return stem.rpartition('_')[2] if stem.startswith('COCO_') else stem
