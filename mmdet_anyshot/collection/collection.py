"""A folder of photos with all that its tags and boxes say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.collection.box_files import Unlabelled, read_boxes
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.folders import read_folder_tags
from mmdet_anyshot.collection.frames import Footage, find_footage
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN, Box, Labels
from mmdet_anyshot.collection.listings import Shape
from mmdet_anyshot.collection.pairing import PhotoIndex
from mmdet_anyshot.collection.tables import read_tag_table
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.errors import AnyShotError


@dataclass
class LabelledPhoto:
    """``tags`` holds PRESENT, ABSENT or UNKNOWN for each class of the collection.

    ``complete`` says whether every object has its box, where a person has said so.
    ``video`` names the video of which it is a frame.
    """

    name: str
    path: Path
    tags: np.ndarray
    boxes: list[Box]
    complete: bool | None = None
    video: str | None = None


@dataclass
class Collection:
    """The photos that have labels. Classes are in alphabetical order, whatever the files' own.

    Attributes:
        unlisted: The photos of which nothing is known, unedited guesses aside.
        problems: Why each photo that is listed but cannot be used was left out.
        skipped_boxes: Where the boxes are that have no area within their photo.
        by_folder: Whether the tags are folder names, so that a copy of a photo adds a tag.
        notes: All that the user should be told: what was left out, assumed or overruled.
        guesses: The unedited pre-labels of each photo that has only those.
    """

    classes: list[str]
    photos: list[LabelledPhoto]
    unlisted: list[str]
    problems: dict[str, str]
    skipped_boxes: list[str]
    by_folder: bool
    notes: list[str]
    guesses: dict[str, list[Shape]] = field(default_factory=dict)


class _Sources:
    """Weighs folders, table and boxes. Each speaks of its own classes, and the later ones win."""

    def __init__(self, labels: Labels, tabled: set[int], folders: dict[str, int | None]) -> None:
        self.labels, self.tabled, self.folders = labels, tabled, folders
        self.boxed = {box.label for found in labels.boxes.values() for box in found}
        self.foldered = {label for label in folders.values() if label is not None}
        if not self.foldered:  # "none" then speaks of whatever the classes are
            self.foldered = set(range(len(labels.classes)))
        self.boxed_only = self.boxed - tabled
        if folders and not labels.in_columns and (self.foldered & tabled or not tabled):
            self.tabled = tabled | self.foldered  # its lists correct the folders
        self.against_folder: list[str] = []
        self.against_table: list[str] = []
        self.without_box: list[str] = []

    def tags(self, photo: str) -> np.ndarray:
        labels, said = self.labels, np.full(len(self.labels.classes), UNKNOWN, dtype=np.int8)
        shown = {box.label for box in labels.boxes.get(photo, ())}
        own = self.folders.get(photo)
        if photo in self.folders:
            said[list(self.foldered)] = ABSENT
            said[[] if own is None else own] = PRESENT
        row = said.copy()
        if photo in labels.boxes and photo not in labels.reviewed:
            # Tools also list the photos that nobody has boxed yet, so a bare listing is no denial.
            denies = own not in shown and (shown or photo in labels.emptied)
            row[list(self.boxed_only)] = ABSENT
            if own in self.boxed:
                row[own] = ABSENT if denies else PRESENT
        if photo in labels.present:
            row[list(self.tabled - labels.unknown[photo])] = ABSENT
            row[list(labels.present[photo])] = PRESENT
            if shown & (self.tabled - labels.unknown[photo] - labels.present[photo]):
                self.against_table.append(photo)
        for label, tag in labels.reviewed.get(photo, {}).items():
            row[label] = tag
        row[list(shown)] = PRESENT
        if ((said != UNKNOWN) & (said != row)).any():
            self.against_folder.append(photo)
        is_listed = photo in labels.boxes and photo not in labels.reviewed
        if is_listed and (row[list(self.boxed - shown)] == PRESENT).any():
            self.without_box.append(photo)
        return row

    def report(self) -> None:
        self.labels.note('The table or a box overrules the folder', self.against_folder)
        self.labels.note('A box overrules the table', self.against_table)
        self.labels.note(
            'Tagged with a class that their boxes lack; the tag holds', self.without_box
        )


def _read_table(path: Path, footage: Footage, labels: Labels) -> None:
    """A row that names a video speaks of all its frames that have no row of their own."""
    read_tag_table(path, PhotoIndex(footage.photos | footage.videos), labels)
    for frame, video in footage.video_of.items():
        if video in labels.present and frame not in labels.present:
            labels.present[frame] = labels.present[video]
            labels.unknown[frame] = labels.unknown[video]


@collector_paused()
def collect(
    footage: Footage,
    tags: str | Path | None = None,
    boxes: str | Path | None = None,
    *,
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    folders_in: str | Path | None = None,
    classes: Sequence[str] = (),
) -> Collection:
    """As ``read_collection``, but there may be no class. Folders count only with ``folders_in``."""
    photos, labels = footage.photos, Labels(problems=dict(footage.problems))
    if tags:
        _read_table(Path(tags).expanduser(), footage, labels)
    tabled = set(range(len(labels.classes)))
    if boxes:
        read_boxes(Path(boxes).expanduser(), photos, labels, checked=checked, unlabelled=unlabelled)
    for name in classes:
        labels.label(name, '--classes')
    folders = read_folder_tags(photos, labels, folders_in) if folders_in else {}
    order = sorted(range(len(labels.classes)), key=lambda label: name_key(labels.classes[label]))
    new_label = {old: new for new, old in enumerate(order)}
    # A class can be looked for by its name in any photo.
    listed = {*labels.present, *labels.boxes, *folders, *(photos if classes else ())}
    listed -= labels.problems.keys()
    sources = _Sources(labels, tabled, folders)
    labelled = [
        LabelledPhoto(
            name,
            path,
            sources.tags(name)[order],
            [box._replace(label=new_label[box.label]) for box in labels.boxes.get(name, ())],
            labels.complete.get(name),
            footage.video_of.get(name),
        )
        for name, path in photos.items()
        if name in listed
    ]
    sources.report()
    taken = f'Taken as {len(footage.video_of)} evenly spread frames'
    labels.note(taken, footage.video_of.values(), 'videos')
    unlisted = [name for name in photos if name not in listed and name not in labels.problems]
    labels.note(
        'Left out, as no label lists them', (n for n in unlisted if n not in labels.guessed)
    )
    labels.note(
        'Left out, as they have guesses but no tags', (n for n in unlisted if n in labels.guessed)
    )
    return Collection(
        [labels.classes[label] for label in order],
        labelled,
        unlisted,
        labels.problems,
        labels.skipped_boxes,
        bool(folders),
        labels.notes,
        labels.guessed,
    )


def read_collection(
    images: str | Path,
    tags: str | Path | None = None,
    boxes: str | Path | None = None,
    *,
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    class_folders: bool = True,
    classes: Sequence[str] = (),
) -> Collection:
    """The photos with what a person has said of them. A model's unedited guesses say nothing.

    Args:
        checked: A person has checked all boxes, also where they changed none.
        unlabelled: What the photos show that ``boxes`` does not list, if not as its layout implies.
        class_folders: Whether folder names can be tags and videos give frames, as for a fit.
        classes: Names that are classes, whether or not any label has them.
    """
    found = collect(
        find_footage(images) if class_folders else Footage(find_originals(images)),
        tags,
        boxes,
        checked=checked,
        unlabelled=unlabelled,
        folders_in=images if class_folders else None,
        classes=classes,
    )
    if not found.classes:
        raise AnyShotError(
            f'No photo in {images} has a tag or a box. Put the photos of each class in a folder '
            f'with its name, give a table with --tags, or name what to find with --classes. '
            f'{" ".join(found.notes)}'.strip()
        )
    return found
