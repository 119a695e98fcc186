"""Tags as the names of the folders that photos lie in."""

import re
from collections import defaultdict
from collections.abc import Iterable

from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.labels import Labels, means_no_class
from mmdet_anyshot.collection.pairing import is_layout_folder
from mmdet_anyshot.errors import AnyShotError

_NOT_SORTED = re.compile(r'unsorted|unsure|to[ -]?(do|sort|label|tag)')
_NEGATED = re.compile(r'(?:no|not|non|without)[ -](.+)')


class PartsAreNoClasses(AnyShotError):
    """The folders would be taken for classes, but are named like ``train`` and ``test``."""


def _refuse_parts(folders: dict[str, list[str]], images: object) -> None:
    # A lone folder "train" may hold trains.
    lone_class = [*map(name_key, folders)] == ['train'] and all(
        photo.count('/') == 1 for photos in folders.values() for photo in photos
    )
    if folders and all(map(is_layout_folder, folders)) and not lone_class:
        raise PartsAreNoClasses(
            f'The folders in {images} are {quoted(sorted(folders))}, which look like parts of a '
            'data set and not like classes. Give the folder that holds the class folders, or a '
            'table with --tags.'
        )


def read_folder_tags(
    photos: Iterable[str], labels: Labels, images: object
) -> dict[str, int | None]:
    """The class of each photo in a first-level folder, or None where that means "no class".

    Beside a table or boxes, the folders are classes only if one of them names a class of theirs.
    The review page has taken in the folders of the photos that it lists, so those say no more.
    """
    folders = defaultdict(list)
    for photo in photos:
        if '/' in photo and photo not in labels.reviewed:
            folders[photo.partition('/')[0]].append(photo)
    guessed = {name_key(shape.name) for shapes in labels.guessed.values() for shape in shapes}
    known = {folder for folder in folders if labels.knows(folder) or name_key(folder) in guessed}
    if not (beside_labels := bool(labels.classes or guessed)):
        _refuse_parts(folders, images)
    keys = set(map(name_key, folders))
    found: dict[str, int | None] = {}
    no_class, unused = [], []
    for folder, own in folders.items():
        key, label = name_key(folder), None
        if folder in known:
            label = labels.label(folder, f'The folder {folder}')
        elif means_no_class(key) or ((negated := _NEGATED.fullmatch(key)) and negated[1] in keys):
            no_class.append(folder)
        elif _NOT_SORTED.fullmatch(key) or (
            beside_labels
            and (not known or is_layout_folder(folder) or all(p in labels.present for p in own))
        ):
            unused.append(folder)
            continue
        else:
            label = labels.label(folder, f'The folder {folder}')
        found.update(dict.fromkeys(own, label))
    labels.note('Taken to hold photos of no class', no_class, 'folders')
    labels.note('Not taken for classes', (f for f in unused if not is_layout_folder(f)), 'folders')
    return found
