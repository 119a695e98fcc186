"""Tags as people keep them: in folders, or in a table."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import PhotoIndex
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import read_text

type Row = tuple[str, list[str]]  # its place, and its cells

NO_CLASS = ('none', 'background', 'negative', 'negatives')
_PHOTO_COLUMN = re.compile(r'(image|img|photo|file|picture)s? ?(name|path|id|file)?|path')
_TAG_COLUMN = re.compile(r'(tag|label|class|classe|category|categorie|keyword)s? ?(name|\d+)?')
_MOST_TITLE_ROWS = 10
_MARKS = {
    **dict.fromkeys(('1', '1.0', '1,0', 'true', 'yes', 'y', 'x'), True),
    **dict.fromkeys(('0', '0.0', '0,0', 'false', 'no', 'n'), False),
    **dict.fromkeys(('', '?', 'na', 'n/a', 'nan'), None),
}


def _tag(labels: Labels, photo: str, names: Iterable[str], place: str) -> None:
    shown = labels.present.setdefault(photo, set())
    shown.update(labels.label(n, place) for n in names if name_key(n) not in ('', *NO_CLASS))


def read_folder_tags(photos: Iterable[str], labels: Labels) -> None:
    """Each first-level folder is a class. Photos outside them are not listed."""
    for photo in photos:
        folder, inside, _ = photo.partition('/')
        if inside:
            _tag(labels, photo, [folder], f'The folder {folder}')


def _is_header(cells: Sequence[str]) -> bool:
    keys = [key for cell in cells if (key := name_key(cell.strip(' "')))]
    return len(keys) > 1 and any(map(_PHOTO_COLUMN.fullmatch, keys))


def _rows(path: Path) -> list[Row]:
    text = read_text(path)
    lines = [line for line in text.splitlines() if re.search(r'\w', line)]
    header = next(
        (line for line in lines[:_MOST_TITLE_ROWS] if _is_header(re.split('[,;\t]', line))),
        ''.join(lines[:1]),
    )
    # The first separator of that line: a later one may be parting the tags in a cell.
    separator = re.search(r'[,;\t]', re.sub(r'"[^"]*"', '', header))
    if not separator:
        raise AnyShotError(
            f'{path} is not a table of tags. Its first line should be "image,tags", or "image" '
            'and the class names, parted by commas.'
        )
    reader = csv.reader(
        io.StringIO(text), delimiter=separator[0], skipinitialspace=separator[0] != '\t'
    )
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((f'{path}, line {line}', [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise AnyShotError(f'{path}, line {line}: {error}. Look for an unclosed quote.') from error
    for place, cells in rows if text.count('"') % 2 else ():
        if any('\n' in cell for cell in cells):
            raise AnyShotError(f'{place}: a quote is not closed. Close or remove it.')
    rows = [(place, cells) for place, cells in rows if any(cells)]
    return rows[
        next((i for i, row in enumerate(rows[:_MOST_TITLE_ROWS]) if _is_header(row[1])), 0) :
    ]


def _read_marks(labels: Labels, photo: str, row: Row, columns: dict[int, int]) -> None:
    place, cells = row
    first_row = photo not in labels.present
    shown, unknown = labels.present.setdefault(photo, set()), labels.unknown[photo]
    if first_row:
        unknown.update(columns.values())
    for column, label in columns.items():
        cell = cells[column] if column < len(cells) else ''
        if name_key(cell) not in _MARKS:
            raise AnyShotError(
                f'{place}: the column {labels.classes[label]!r} holds {cell!r}. Use 1, 0 or a '
                'blank; if it is no class, remove the column; if it lists tags, name it "tags".'
            )
        if (mark := _MARKS[name_key(cell)]) is None:
            continue
        if label not in unknown and mark != (label in shown):
            raise AnyShotError(
                f'{place}: {photo} has both 1 and 0 for {labels.classes[label]!r}. Keep one.'
            )
        unknown.discard(label)
        if mark:
            shown.add(label)


def _holds_marks(rows: Sequence[Row], column: int) -> bool:
    cells = [name_key(cells[column]) for _, cells in rows if column < len(cells)]
    return 2 * sum(cell in _MARKS for cell in cells if cell) >= sum(map(bool, cells))


def read_tag_table(path: Path, index: PhotoIndex, labels: Labels) -> None:
    """``image,tags`` with ``a;b`` in a cell or a row for each tag; or a 0/1 column a class."""
    rows = _rows(path)
    place, header = rows[0] if rows else (str(path), [''])
    keys = [name_key(cell) for cell in header]
    named = [column for column, key in enumerate(keys) if _PHOTO_COLUMN.fullmatch(key)]
    if not named and index.find(header[0], place):
        keys = ['image', *['tags'] * (len(header) - 1)]
        if all(_holds_marks(rows, c) for c in range(1, len(header))) and len(header) > 2:
            raise AnyShotError(f'{place}: add a first line with "image" and the class names.')
    else:
        rows = rows[1:]
    photo_column = named[0] if named else 0
    others = [c for c, key in enumerate(keys) if key and c not in (photo_column, *named)]
    lists = [column for column in others if _TAG_COLUMN.fullmatch(keys[column])]
    if not lists and len(others) == 1 and not _holds_marks(rows, others[0]):
        lists = others
    marks = {} if lists else {column: labels.label(header[column], place) for column in others}
    for row in rows:
        place, cells = row
        if photo_column >= len(cells) or not (listed := cells[photo_column]):
            raise AnyShotError(f'{place} names no photo. Add its name, or remove the line.')
        # Tags that are parted like the columns, and not quoted, spill past the last one.
        spilled = cells[max([*others, photo_column]) + 1 :]
        if any(spilled) and (not lists or lists[-1] != others[-1]):
            raise AnyShotError(
                f'{place} has more cells than the first line. Put quotes around a cell that '
                'holds a comma.'
            )
        if (photo := index.find(listed, place)) is None:
            labels.not_found(listed, place)
        elif lists:
            texts = [cells[column] for column in lists if column < len(cells)] + spilled
            _tag(labels, photo, re.split(r'[;,|\n]', ';'.join(texts)), place)
        else:
            _read_marks(labels, photo, row, marks)
    if not labels.present:
        raise AnyShotError(
            f'{path} lists none of the photos. It lists {quoted(labels.problems, 3)}, and the '
            f'folder holds {quoted(sorted(index.names), 3)}.'
        )
