"""What a user has said about their photos, from whichever files."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.listings import Outlines, Shape
from mmdet_anyshot.errors import AnyShotError

PRESENT, ABSENT, UNKNOWN = 1, 0, -1  # what a tag says of a class
MAX_CLASSES = 2000
_UNSEEN = re.compile('[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]')  # left by exports and by pasting
_NO_CLASS = re.compile(
    r'none|nothing|null|empty|blank|others?|backgrounds?|negatives?|un(labell?ed|tagged)'
    r'|no[ -]?(class|label|tag|object|finding)s?|none of (these|the above)'
)


def means_no_class(name: str) -> bool:
    return bool(_NO_CLASS.fullmatch(name_key(name)))


class Box(NamedTuple):
    label: int
    corners: tuple[float, float, float, float]
    ignored: bool = False  # difficult, or a crowd
    model_labelled: bool = False  # still as a model put it, in a photo that a person checked
    outlines: Outlines = ()


@dataclass
class Labels:
    """Photos go by their names in ``find_photos``.

    Attributes:
        classes: Each class as it was first spelled.
        present: For each listed photo, the classes that it shows.
        unknown: For each listed photo, the classes of which nothing is said. All others are absent.
        in_columns: Whether the table has a column for each class, and so speaks of no others.
        guessed: The photos whose boxes are unedited guesses, with those guesses.
        reviewed: For each photo in the review page's file, the tags that it states.
        complete: For such a photo, whether every object has its box, where that is known.
        emptied: The photos from which a person deleted all guesses.
        without_area: The photos that have only boxes with no area.
        notes: What was left out, assumed or overruled.
        problems: Why each photo that is listed but cannot be used was left out.
        skipped_boxes: Where the boxes are that have no area within their photo.
    """

    classes: list[str] = field(default_factory=list)
    present: dict[str, set[int]] = field(default_factory=dict)
    unknown: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    boxes: dict[str, list[Box]] = field(default_factory=dict)
    in_columns: bool = False
    guessed: dict[str, list[Shape]] = field(default_factory=dict)
    reviewed: dict[str, dict[int, int]] = field(default_factory=dict)
    complete: dict[str, bool | None] = field(default_factory=dict)
    emptied: set[str] = field(default_factory=set)
    without_area: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    skipped_boxes: list[str] = field(default_factory=list)
    _labels: dict[str, int] = field(default_factory=dict)

    def knows(self, name: str) -> bool:
        return name_key(name) in self._labels

    def label(self, name: str, place: str) -> int:
        """The label of a class, which is added if it is new."""
        name = _UNSEEN.sub('', name)
        if not (key := name_key(name)):
            raise AnyShotError(f'{place}: a class has no name. Give it one.')
        if key not in self._labels:
            if len(self.classes) == MAX_CLASSES:
                raise AnyShotError(
                    f'{place}: {name!r} is past the limit of {MAX_CLASSES} classes. Check that '
                    'these are class names, or fit several models.'
                )
            self._labels[key] = len(self.classes)
            self.classes.append(' '.join(name.split()))
        return self._labels[key]

    def note(self, what: str, items: Iterable[str], unit: str = 'photos', advice: str = '') -> None:
        """Tell the user of these items, if there are any."""
        if items := list(dict.fromkeys(items)):
            unit = unit if len(items) > 1 else unit.removesuffix('es' if unit == 'boxes' else 's')
            self.notes.append(f'{what}: {len(items)} {unit} ({quoted(items, 3)}). {advice}'.strip())
