"""Which of a user's classes gets which label in the fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names, quoted
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.errors import AnyShotError


def shown_columns(collection: Collection, photos: Sequence[EncodedPhoto]) -> list[int]:
    """The classes that some photo shows. The collection's notes get the others."""
    shown = np.flatnonzero(np.any([photo.tags == PRESENT for photo in photos], axis=0)).tolist()
    if not shown:
        cause = next(iter(collection.problems.values()), ' '.join(collection.notes))
        raise AnyShotError(f'No readable photo is tagged with a class. {cause or "Tag one."}')
    if empty := [name for column, name in enumerate(collection.classes) if column not in shown]:
        collection.notes.append(f'No photo shows {quoted(empty)}, so the model lacks that.')
    return shown


def with_columns(photos: Sequence[EncodedPhoto], columns: list[int]) -> list[EncodedPhoto]:
    return [
        replace(
            photo,
            tags=photo.tags[columns],
            boxes=[box._replace(label=columns.index(box.label)) for box in photo.boxes],
        )
        for photo in photos
    ]


@dataclass(frozen=True)
class FitClasses:
    """The model's ``split``, and its ``labels`` for the classes of the collection.

    Attributes:
        reported: The classes that the result detects.
        earlier: The labels among ``labels`` that an earlier fit made.
    """

    split: ClassSplit
    labels: list[int]
    reported: list[str]
    earlier: list[int]

    @classmethod
    def alone(cls, classes: Sequence[str], photos: Sequence[EncodedPhoto]) -> FitClasses:
        boxed = {box.label for photo in photos for box in photo.boxes}
        novel = tuple(name for label, name in enumerate(classes) if label not in boxed)
        return cls(ClassSplit(tuple(classes), novel), list(range(len(classes))), list(classes), [])

    @classmethod
    def added_to(cls, base: Detector, classes: Sequence[str]) -> FitClasses:
        known, earlier = base.model.split, base.description.reported or []
        names, labels = list(known.classes), []
        for name, indices in zip(classes, find_names(classes, known.classes), strict=True):
            labels.append(indices[0] if indices else len(names))
            if not indices:
                names.append(name)
            elif names[indices[0]] not in earlier:
                names[indices[0]] = name  # the user's spelling
        base_labels = set(known.base_labels)
        novel = tuple(name for label, name in enumerate(names) if label not in base_labels)
        reported = list(dict.fromkeys([*earlier, *(names[label] for label in labels)]))
        again = [label for label in labels if names[label] in earlier]
        return cls(ClassSplit(tuple(names), novel), labels, reported, again)
