"""MMDetection's file of proposals: a pickled dict with an entry for each photo."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from mmengine import fileio

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names, quoted
from mmdet_anyshot.compat.pickles import load_arrays
from mmdet_anyshot.errors import AnyShotError

BOXED_CLASSES = 'boxed_classes'  # in an entry: the classes whose boxes its proposer learned from
_REMEDY = 'Delete it, and write it with tools/proposals.py.'


def proposal_path(dataset: Mapping) -> str:
    """Where the config of a stock dataset has its ``proposal_file``."""
    file, root = str(dataset['proposal_file']), dataset.get('data_root')
    return file if not root or '://' in file else str(fileio.join_path(root, file))


def entry_key(photo: str) -> str:
    """A photo's folder and file name, whichever system wrote the path."""
    return '/'.join(PureWindowsPath(photo).parts[-2:])


def read_proposals(dataset: Mapping) -> dict[str, Any]:
    """The entries of a stock dataset's ``proposal_file``."""
    path = proposal_path(dataset)
    try:
        content = load_arrays(fileio.get(path, dataset.get('backend_args')))
    except FileNotFoundError as error:
        raise AnyShotError(f'{path} does not exist. Write it with tools/proposals.py.') from error
    except pickle.UnpicklingError as error:
        raise AnyShotError(f'{path} is not a file of plain arrays: {error}. {_REMEDY}') from error
    if not isinstance(content, dict):
        raise AnyShotError(f'{path} does not map photos to their proposals. {_REMEDY}')
    return {entry_key(str(photo)): entry for photo, entry in content.items()}


def attach_proposals(records: Iterable[dict], dataset: Mapping) -> None:
    entries = read_proposals(dataset)
    for record in records:
        entry = entries.get(key := entry_key(record['img_path']), {})
        if not hasattr(entry, 'keys') or 'bboxes' not in entry:
            raise AnyShotError(f'{proposal_path(dataset)} has no boxes for {key}. {_REMEDY}')
        record['proposals'] = entry


def refuse_leak(boxed_classes: Sequence[str], split: ClassSplit, origin: str) -> None:
    indices = find_names(split.novel, boxed_classes)
    if leaked := [name for name, found in zip(split.novel, indices, strict=True) if found]:
        raise AnyShotError(
            f'The proposals of {origin} come from a model that learned from boxes of '
            f'{quoted(leaked)}, which are novel here. Make them with a k = 0 checkpoint of this '
            'split, or with --selective-search.'
        )
