"""The ``images`` and ``labels`` folders that YOLO tools expect, beside the labels of ``detect``.

They repeat the photos and the labels, so readers must count each only once.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from mmdet_anyshot.collection.detections import SIGNATURE
from mmdet_anyshot.collection.records import Records
from mmdet_anyshot.errors import AnyShotError

IMAGES, LABELS, DATA_FILE = 'images', 'labels', 'data.yaml'
_MARK = '.anyshot-copies'


def has_layout(folder: Path) -> bool:
    return (folder / IMAGES / _MARK).is_file()


def start_layout(folder: Path) -> None:
    (folder / IMAGES).mkdir(parents=True, exist_ok=True)
    (folder / IMAGES / _MARK).touch()


def layouts_above(files: Iterable[Path]) -> list[Path]:
    folders = {up for own in {file.parent for file in files} for up in (own, *own.parents)}
    return sorted(filter(has_layout, folders))


def label_copy(name: str) -> str:
    """Ultralytics finds a photo's labels by the last ``images`` in its path."""
    return f'/{LABELS}/'.join(f'/{IMAGES}/{name}'.rsplit(f'/{IMAGES}/', 1))[1:]


def data_text(names: Mapping[int, str]) -> str:
    content = dict(train=IMAGES, val=IMAGES, names=dict(names))
    return (
        f'# {SIGNATURE}\n# Set val to other photos for a score that means something.\n'
        + yaml.safe_dump(content, allow_unicode=True, sort_keys=False)
    )


def without_copies(stems: Mapping[Path, str]) -> dict[Path, str]:
    """Of a label file and its copy, the one that a person has edited."""
    kept = dict(stems)
    with Records() as records:
        for folder in layouts_above(stems):
            files = [path for path in kept if path.is_relative_to(folder)]
            copies = (folder / label_copy(path.relative_to(folder).as_posix()) for path in files)
            pairs = [pair for pair in zip(files, copies, strict=True) if pair[1] in kept]
            for path, copy in pairs:
                if path.read_bytes() == copy.read_bytes() or records.is_unchanged(copy):
                    del kept[copy]
                elif records.is_unchanged(path):
                    kept[copy] = kept.pop(path)
                else:
                    raise AnyShotError(
                        f'{path} and {copy} give other boxes for one photo. Delete the wrong one.'
                    )
            for path in files if pairs else ():  # a deleted file does not live on in its copy
                is_copy = path in kept and path.is_relative_to(folder / LABELS)
                if is_copy and records.is_unchanged(path):
                    del kept[path]
    return kept
