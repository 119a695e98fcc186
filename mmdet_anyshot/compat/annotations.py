"""Any stock dataset's annotations: their files, and the true name of each label."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mmdet.datasets import CocoDataset, XMLDataset
from mmdet.registry import DATASETS
from mmengine.dataset import BaseDataset


def _before(dataset: BaseDataset, method: str, look: Callable[[Any], None]) -> None:
    """Show ``look`` the first argument of each call to one of this dataset's methods."""
    original = getattr(dataset, method)

    def watched(first: Any, *args: Any, **kwargs: Any) -> Any:
        look(first)
        return original(first, *args, **kwargs)

    setattr(dataset, method, watched)


def label_files(dataset: Mapping) -> list[Path]:
    """What the config of a stock dataset reads besides its photos, whether it exists or not."""
    if not dataset.get('ann_file'):
        return []
    root = Path(dataset.get('data_root') or '')
    files = [root / dataset[key] for key in ('ann_file', 'proposal_file') if dataset.get(key)]
    kind = DATASETS.get(dataset['type']) if 'type' in dataset else None
    if isinstance(kind, type) and issubclass(kind, XMLDataset) and files[0].is_file():
        folder = root / dataset.get('data_prefix', {}).get('sub_data_root', '')
        stems = files[0].read_text(errors='replace').splitlines()
        files += (folder / dataset.get('ann_subdir', 'Annotations') / f'{s}.xml' for s in stems)
    return files


def read_with_names(dataset: BaseDataset) -> tuple[list[dict], list[str]]:
    """Load a dataset built with ``lazy_init``; return its records and its name for each label."""
    names: list[str] = []

    def take_file_order(_: Any) -> None:
        # These labels follow the file's category order, whatever `classes` says.
        if not names:
            index = getattr(dataset, 'coco', None) or dataset.lvis
            names.extend(index.cats[category]['name'] for category in dataset.cat_ids)

    def admit_new_names(tree: Any) -> None:
        # Stock code silently skips objects whose name is not spelled as in `classes`.
        for element in tree.iterfind('object/name'):
            if element.text and element.text not in dataset.cat2label:
                dataset.cat2label[element.text] = len(names)
                names.append(element.text)

    if isinstance(dataset, CocoDataset):
        dataset._metainfo['classes'] = ()  # selects every category
        _before(dataset, 'parse_data_info', take_file_order)
    elif isinstance(dataset, XMLDataset):
        names.extend(dataset.metainfo.get('classes') or ())
        dataset._metainfo['classes'] = names
        _before(dataset, '_parse_instance_info', admit_new_names)
    dataset.serialize_data = False
    dataset.full_init()
    # The watchers hold the dataset in a cycle, which would keep its records alive.
    records, dataset.data_list = dataset.data_list, []
    return records, names or list(dataset.metainfo.get('classes') or ())
