"""A folder of photos with all that its tags and boxes say."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.box_files import read_boxes
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN, Box, Labels
from mmdet_anyshot.collection.photos import PhotoIndex, find_photos
from mmdet_anyshot.collection.tables import read_folder_tags, read_tag_table
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.errors import AnyShotError

_NOT_CLASSES = {'train', 'val', 'valid', 'validation', 'test', 'images', 'photos'}


@dataclass
class LabelledPhoto:
    """``tags`` holds PRESENT, ABSENT or UNKNOWN for each class of the collection."""

    name: str
    path: Path
    tags: np.ndarray
    boxes: list[Box]


@dataclass
class Collection:
    """The photos that have labels. Classes are in alphabetical order, whatever the files' own.

    Attributes:
        unlisted: The photos that no label file mentions.
        problems: Why each photo that is listed but cannot be used was left out.
        skipped_boxes: Where the boxes are that have no area within their photo.
        by_folder: Whether the tags are folder names, so that a copy of a photo adds a tag.
    """

    classes: list[str]
    photos: list[LabelledPhoto]
    unlisted: list[str]
    problems: dict[str, str]
    skipped_boxes: list[str]
    by_folder: bool


def _tag_row(labels: Labels, photo: str, tagged: set[int], boxed: set[int]) -> np.ndarray:
    """Each source speaks only of its own classes; a box proves a tag."""
    row = np.full(len(labels.classes), UNKNOWN, dtype=np.int8)
    if photo in labels.boxes:
        row[list(boxed - tagged)] = ABSENT
    if photo in labels.present:
        row[list(tagged - labels.unknown[photo])] = ABSENT
    row[[*labels.present.get(photo, ()), *(b.label for b in labels.boxes.get(photo, ()))]] = PRESENT
    return row


@collector_paused()
def read_collection(
    images: str | Path, tags: str | Path | None = None, boxes: str | Path | None = None
) -> Collection:
    """Without ``tags``, folders are classes; beside ``boxes``, only if one names their class."""
    photos, labels = find_photos(images), Labels()
    if tags:
        read_tag_table(Path(tags).expanduser(), PhotoIndex(list(photos)), labels)
    tagged = set(range(len(labels.classes)))
    if boxes:
        read_boxes(Path(boxes).expanduser(), photos, labels)
    boxed = {box.label for found in labels.boxes.values() for box in found}
    folders = {name.partition('/')[0] for name in photos if '/' in name}
    if by_folder := not tags and (not boxes or any(map(labels.knows, folders))):
        parts = set(map(name_key, folders))
        if parts <= _NOT_CLASSES and (parts - {'train'} or any(n.count('/') > 1 for n in photos)):
            raise AnyShotError(
                f'The folders in {images} are {quoted(sorted(folders))}, which look like parts of '
                'a data set and not like classes. Give the folder that holds the class folders, '
                'or a table with --tags.'
            )
        read_folder_tags(photos, labels)
        tagged = set().union(*labels.present.values())
    order = sorted(range(len(labels.classes)), key=lambda label: name_key(labels.classes[label]))
    if not order:
        raise AnyShotError(
            f'No photo in {images} has a tag or a box. Put the photos of each class in a folder '
            'with its name, or give a table with --tags.'
        )
    new_label = {old: new for new, old in enumerate(order)}
    listed = (labels.present.keys() | labels.boxes.keys()) - labels.problems.keys()
    return Collection(
        [labels.classes[label] for label in order],
        [
            LabelledPhoto(
                name,
                path,
                _tag_row(labels, name, tagged, boxed)[order],
                [box._replace(label=new_label[box.label]) for box in labels.boxes.get(name, ())],
            )
            for name, path in photos.items()
            if name in listed
        ],
        [name for name in photos if name not in listed and name not in labels.problems],
        labels.problems,
        labels.skipped_boxes,
        by_folder,
    )
