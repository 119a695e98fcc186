"""Taking a user's earlier tags and boxes into the page's labels."""

from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.collection.collection import Collection, LabelledPhoto
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN
from mmdet_anyshot.collection.photos import UnreadablePhoto, photo_size
from mmdet_anyshot.collection.reviewed import (
    DRAWN,
    IMPORTED,
    MODEL_LABELLED,
    Category,
    ReviewedBox,
    ReviewedPhoto,
)
from mmdet_anyshot.review.workspace import Workspace

_TAGS = {PRESENT: 'present', ABSENT: 'absent'}


def _reviewed(photo: LabelledPhoto, ids: dict[int, int]) -> ReviewedPhoto:
    """``ids`` takes the collection's labels to the workspace's categories."""
    boxes, own = {}, IMPORTED if photo.complete is None else DRAWN
    for number, box in enumerate(photo.boxes):
        provenance = MODEL_LABELLED if box.model_labelled else own
        corners = tuple(round(at, 2) for at in box.corners)
        boxes[f'imported {number}'] = ReviewedBox(
            ids[box.label],
            corners,  # type: ignore[arg-type]
            provenance,
            box.ignored,
            box.outlines,
        )
    tags = {
        category: 'complete' if photo.complete else _TAGS[photo.tags[label]]
        for label, category in ids.items()
        if photo.tags[label] != UNKNOWN
    }
    return ReviewedPhoto(photo_size(photo.path), boxes, tags)


def take_in(workspace: Workspace, collection: Collection, more_classes: list[str]) -> list[str]:
    """Add the photos that the workspace lacks, and return what the user should be told.

    The same command can so be run again: it undoes no edit, and brings back no removed class.
    """
    new = [photo for photo in collection.photos if photo.name not in workspace.photos]
    shown = {label for photo in new for label in (photo.tags == PRESENT).nonzero()[0].tolist()}
    names = [collection.classes[label] for label in sorted(shown)]
    if not workspace.categories and not workspace.photos:
        guessed = [shape.name for shapes in collection.guesses.values() for shape in shapes]
        names = [*collection.classes, *guessed] or more_classes
    categories, known = dict(workspace.categories), workspace.category_ids()
    for name in dict.fromkeys(names):
        if name_key(name) not in known:
            known[name_key(name)] = workspace.new_id()
            categories[known[name_key(name)]] = Category(name)
    keys = enumerate(map(name_key, collection.classes))
    ids, added, notes = {label: known[key] for label, key in keys if key in known}, {}, []
    for photo in new:
        try:
            added[photo.name] = _reviewed(photo, ids)
        except UnreadablePhoto as error:
            notes.append(str(error))
    if differing := sum(
        bool(photo.boxes) and not workspace.photos[photo.name].boxes
        for photo in collection.photos
        if photo.name in workspace.photos
    ):
        notes.append(
            f'The boxes of {differing} photos were not taken in, as {workspace.file} has labels '
            'for those photos already. Use another --out to start from the boxes.'
        )
    workspace.save(categories, added)
    return notes
