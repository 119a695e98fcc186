"""YOLO text: a file for each photo, and one of class names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.collection.detections import SIGNATURE, Detection, PhotoDetections
from mmdet_anyshot.collection.listings import (
    Corners,
    Listing,
    Outlines,
    Shape,
    centred,
    hull,
    reading,
)
from mmdet_anyshot.collection.outlines import from_polygons, joined_to_boxes
from mmdet_anyshot.collection.records import Records
from mmdet_anyshot.collection.yolo_layout import DATA_FILE, without_copies
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import read_text, text_lines

CLASSES_FILE = 'classes.txt'
_NAME_LISTS = (CLASSES_FILE, 'obj.names', 'classes.names')
_DATA_FILES = (DATA_FILE, 'dataset.yaml', 'data.yml', 'dataset.yml')
_MAX_OVERHANG = 1.05  # of a coordinate
_ROW = re.compile(rb'(\xef\xbb\xbf)?\s*(\Z|\S+([ \t]+[-+.,\deE]+){4})')
_ROWS_BEYOND_CHANCE = 5


@dataclass
class DataSet:
    """What the files around a folder of labels say.

    Attributes:
        file: Where the names are from.
        keypoints: How many numbers follow the box in a row.
        has_parts: Whether a person's data file names photos for training or validation.
    """

    names: dict[int, str]
    file: Path
    keypoints: int = 0
    has_parts: bool = False


def _name_list(path: Path) -> DataSet:
    names = [name for _, name in text_lines(path)]
    numbered = [re.fullmatch(rf'{n}[:,\s]\s*(.+)', name) for n, name in enumerate(names)]
    if all(numbered):
        names = [found[1] for found in numbered if found]
    return DataSet(dict(enumerate(names)), path)


def read_data_file(path: Path) -> DataSet | None:
    with reading(path, 'a YOLO data file with "names: [cat, dog]" or "names: {0: cat, 1: dog}"'):
        content = yaml.load(text := read_text(path), yaml.BaseLoader)  # "no" stays a name
        if not isinstance(content, dict) or 'names' not in content:
            return None
        if isinstance(names := content['names'], str):
            raise ValueError(f'names is the text {names!r}')
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        numbered = {int(label): name for label, name in pairs}
        if not all(isinstance(name, str) for name in numbered.values()):
            raise ValueError('a name is itself a list or a mapping')
        if int(content.get('nc') or len(numbered)) != len(numbered):
            raise ValueError(f'nc is {content["nc"]}, for {len(numbered)} names')
        points, numbers = map(int, content.get('kpt_shape') or (0, 0))
    has_parts = any(map(content.get, ('train', 'val'))) and SIGNATURE not in text
    return DataSet(numbered, path, points * numbers, has_parts)


def names_files_in(folder: Path) -> list[Path]:
    return [path for name in _NAME_LISTS + _DATA_FILES if (path := folder / name).is_file()]


def data_set_of(folder: Path, top: Path) -> DataSet | None:
    """From the nearest such files, between ``folder`` and two folders above ``top``."""
    near = [
        folder,
        *folder.parents[: len(folder.relative_to(top).parts)],
        *top.resolve().parents[:2],
    ]
    lists = (_name_list(path) for up in near for n in _NAME_LISTS if (path := up / n).is_file())
    usual = [path for up in near for name in _DATA_FILES if (path := up / name).is_file()]
    listed, described = next(lists, None), next(filter(None, map(read_data_file, usual)), None)
    if not (listed or described):
        others = (path for up in near for path in sorted(up.glob('*.y*ml')))
        named = (path for path in others if re.search(rb'(?m)^names:', path.read_bytes()))
        return next(filter(None, map(read_data_file, named)), None)
    if not (listed and described):
        return listed or described
    distances = [near.index(found.file.parent) for found in (listed, described)]
    if distances[0] == distances[1] and any(
        name_key(described.names.get(label, name)) != name_key(name)
        for label, name in listed.names.items()
    ):
        with Records() as records:
            if not records.is_unchanged(described.file):  # ours only repeats the list
                raise AnyShotError(
                    f'{listed.file} and {described.file} number the classes differently. Remove '
                    'the one that the boxes do not follow.'
                )
    if distances[0] <= distances[1]:
        described.names, described.file = listed.names, listed.file
    return described


def holds_rows(path: Path) -> bool:
    """Tells a label file, which may be empty, from a list or a note."""
    with path.open('rb') as file:
        return path.name.lower() != CLASSES_FILE and bool(_ROW.match(file.read(1000)))


def _may_be_keypoints(rows: Sequence[Sequence[float]]) -> bool:
    """Keypoints lie in the box that a row starts with. An outline's points seldom all do."""
    if len({len(row) for row in rows}) != 1:
        return False

    def within(row: Sequence[float], x: float, y: float) -> bool:
        return (x, y) == (0, 0) or (
            abs(x - row[0]) <= 0.6 * row[2] and abs(y - row[1]) <= 0.6 * row[3]
        )

    return any(
        all(within(row, *row[at : at + 2]) for row in rows for at in range(4, len(row), step))
        for step in (2, 3)
        if (len(rows[0]) - 4) % step == 0
    ) and (len(rows) >= _ROWS_BEYOND_CHANCE or not all(within(row, *row[2:4]) for row in rows))


def _has_visibilities(values: Sequence[float]) -> bool:
    """Keypoints as x, y and 0, 1 or 2."""
    return len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2}


def _extent(values: list[float], keypoints: int, place: str) -> tuple[Corners, Outlines]:
    count = len(values)
    if count < 4 or (keypoints and count - keypoints not in (4, 5) and count > 5):
        raise ValueError(f'{count + 1} numbers')
    is_box = count <= 5 or keypoints
    shares = values[:4] if is_box else values[: count - count % 2]  # an odd one is a score
    if max(shares) > _MAX_OVERHANG:
        raise AnyShotError(f"{place}: YOLO's numbers are shares of the photo, up to 1.")
    if count == 5 and not 0 <= values[4] <= 1:
        raise ValueError(f'{values[4]:g} after the box is no score')
    return (centred(*shares), ()) if is_box else (hull(shares), from_polygons([shares]))


def _rows(path: Path) -> Iterator[tuple[str, list[float], int]]:
    """Each row's place, its numbers, and the most decimals among them."""
    for number, line in text_lines(path):
        if texts := line.partition('#')[0].split():
            with reading(place := f'{path}, line {number}', '"class x y width height"'):
                values = list(map(float, texts))
            # Small numbers may have more decimals than the others.
            large = (text for text, value in zip(texts, values, strict=True) if value >= 0.1)
            yield place, values, max((len(text.partition('.')[2]) for text in large), default=0)


def read_yolo(stems: Mapping[Path, str], top: Path) -> tuple[list[Listing], bool]:
    """The listings, and whether they are laid out as a data set for training."""

    @cache
    def around(folder: Path) -> DataSet:
        if data_set := data_set_of(folder, top):
            return data_set
        raise AnyShotError(
            f'{folder} holds YOLO boxes but no class names. Put classes.txt there, with a name on '
            'each line.'
        )

    stems = without_copies(stems)
    rows = {path: list(_rows(path)) for path in stems}
    undeclared = [path for path in stems if not around(path.parent).keypoints]
    long = {place: row[1:] for path in undeclared for place, row, _ in rows[path] if len(row) > 6}
    outlines, keypoints = list(long.values()), 0
    if all(map(_has_visibilities, outlines)) and any(2 in row[6::3] for row in outlines):
        keypoints = len(outlines[0]) - 4
    elif _may_be_keypoints(outlines):
        raise AnyShotError(
            f'{next(iter(long))} looks like a box with keypoints, and not like an outline. State '
            'their kpt_shape in data.yaml, or export the boxes alone.'
        )
    listings = []
    for path, stem in stems.items():
        data_set, shapes = around(path.parent), []
        for place, (label, *values), _ in rows[path]:
            with reading(place, '"class x y width height"'):
                corners, parts = _extent(values, data_set.keypoints or keypoints, place)
            if label not in data_set.names:
                raise AnyShotError(
                    f'{place}: class {label:g} has no name in {data_set.file}. Add it.'
                )
            shapes.append(Shape(data_set.names[int(label)], corners, place, outlines=parts))
        decimals = max([2, *(row[2] for row in rows[path])])
        # A side is off by half a step of the centre, and a quarter of the size.
        listings.append(Listing(stem, path, joined_to_boxes(shapes), rounding=0.75 * 10**-decimals))
    return listings, all(around(path.parent).has_parts for path in stems)


def _joined(outlines: Sequence[list[float]]) -> list[float]:
    """One polygon for all parts: each is closed, and the way to the next is walked back."""
    if len(outlines) == 1:
        return outlines[0]
    there = [at for outline in outlines for at in outline + outline[:2]]
    return there + [at for outline in outlines[-2:0:-1] for at in outline[:2]]


def yolo_text(photo: PhotoDetections, labels: Mapping[str, int], masks: bool = False) -> str:
    """Ultralytics refuses boxes among outlines, so there a box is given by its corners."""
    masks = masks or any(found.outlines for found in photo.detections)

    def line(found: Detection) -> str:
        left, top, right, bottom = found.box
        numbers = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        if masks:
            corners = [left, top, right, top, right, bottom, left, bottom]
            numbers = _joined(found.outlines or [corners])
        shares = (n / (photo.height if i % 2 else photo.width) for i, n in enumerate(numbers))
        return f'{labels[found.name]} {" ".join(f"{share:.6f}" for share in shares)}\n'

    return ''.join(map(line, photo.detections))
