"""Tags in a table: listed in cells, or marked in a column for each class."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN, Labels, means_no_class
from mmdet_anyshot.collection.pairing import Mention, PhotoIndex
from mmdet_anyshot.collection.sheets import Row, read_rows
from mmdet_anyshot.errors import AnyShotError

_PHOTO_COLUMN = re.compile(
    r'(image|img|photo|file|picture)s?[ -]?(file)?[ -]?(name|path|id|url)?|(relative ?)?path'
)
_TAG_COLUMN = re.compile(
    r'(tag|label|class|classe|category|categorie|keyword|choice|specie)s?[ -]?(name|\d+)?'
)
_REMARK_COLUMN = re.compile(
    r'(remark|note|comment|description|caption|source|author|annotator|location|date|time)s?'
)
_BOOKKEEPING_COLUMN = re.compile(
    r'#|id|no\.?|nr\.?|index|row|unnamed: \d+|width|height|split|fold|checked|verified|reviewed'
)
_SUM_ROW = re.compile(r'((grand )?total|sum|count)s?:?')
_NUMBER = re.compile(r'[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?')
_MARKS = {
    **dict.fromkeys(('true', 'yes', 'y', 'x', 'present', '✓', '✔', 'wahr', 'vrai'), PRESENT),
    **dict.fromkeys(('false', 'no', 'n', 'absent', 'falsch', 'faux'), ABSENT),
    **dict.fromkeys(('', '?', '-', 'na', 'n/a', '#n/a', 'nan', 'null', 'none'), UNKNOWN),
}
_NOT_KNOWN = ('?', 'na', 'n/a', '#n/a')  # in a list of tags
_PRINTED_LIST = re.compile(r"""\[(.*)\]|\{(?:"choices":)?(.*)\}|c?\((\s*['"].*|)\)""", re.DOTALL)
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


@lru_cache(maxsize=1024)
def _mark(cell: str) -> int | None:
    if _NUMBER.fullmatch(key := name_key(cell)):
        return {1.0: PRESENT, 0.0: ABSENT}.get(float(key.replace(',', '.')))
    return _MARKS.get(key)


def _is_header(cells: Sequence[str]) -> bool:
    keys = [key for cell in cells if (key := name_key(cell.strip(' "')))]
    return len(keys) > 1 and any(map(_PHOTO_COLUMN.fullmatch, keys))


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ''


def _filled(rows: Sequence[Row], column: int) -> list[str]:
    return [cell for _, cells in rows if _mark(cell := _cell(cells, column)) != UNKNOWN]


def _holds_marks(cells: Sequence[str]) -> bool:
    """A few other cells are slips, which get their own error."""
    return bool(cells) and 2 * sum(_mark(cell) is not None for cell in cells) >= len(cells)


def _names(text: str, place: str) -> list[str]:
    """Parted by ``;``, ``,`` or ``|``, or a list as Python, R or JSON print it."""
    if text.startswith('#') and text.endswith(('!', '?')):
        raise AnyShotError(f'{place} holds the error {text}. Correct the formula.')
    if printed := _PRINTED_LIST.fullmatch(text):
        text = ''.join(filter(None, printed.groups()))
        if names := [double or single for double, single in _QUOTED.findall(text)]:
            if re.search(r'[:={]', rest := _QUOTED.sub(';', text)):
                raise AnyShotError(f'{place}: {printed[0]} is no plain list. Write it as cat;dog.')
            return names + re.split(r'[;,\[\]]', rest)
    elif text.startswith(('[', '{')) and not re.search(r'[\]}]', text):
        raise AnyShotError(f'{place}: the list {text} is not closed. Write it as cat;dog.')
    return re.split(r'[;,|\n]', text)


def _read_lists(labels: Labels, photo: str, texts: Sequence[str], place: str) -> None:
    names = [name for text in texts for name in _names(text, place) if name_key(name)]
    if names and all(name_key(name) in _NOT_KNOWN for name in names):
        return
    labels.present.setdefault(photo, set()).update(
        labels.label(name, place)
        for name in names
        if not means_no_class(name) and _MARKS.get(name_key(name)) != UNKNOWN
    )


def _read_marks(
    labels: Labels, photo: str, row: Row, columns: dict[int, int], no_class: Sequence[int]
) -> None:
    place, cells = row
    first_row = photo not in labels.present
    shown, unknown = labels.present.setdefault(photo, set()), labels.unknown[photo]
    if first_row:
        unknown.update(columns.values())
    shows_nothing = any(_mark(_cell(cells, column)) == PRESENT for column in no_class)
    for column, label in columns.items():
        if (mark := _mark(cell := _cell(cells, column))) is None:
            raise AnyShotError(
                f'{place}: the column {labels.classes[label]!r} holds {cell!r}. Use 1, 0 or a '
                'blank; if it is no class, remove the column; if it lists tags, name it "tags".'
            )
        if mark == UNKNOWN and not shows_nothing:
            continue
        if label not in unknown and (mark == PRESENT) != (label in shown):
            raise AnyShotError(
                f'{place}: {photo} has both 1 and 0 for {labels.classes[label]!r}. Keep one.'
            )
        unknown.discard(label)
        if mark == PRESENT:
            shown.add(label)


def _roles(keys: dict[int, str], rows: Sequence[Row], place: str) -> tuple[list[int], list[int]]:
    """The columns that list tags, or else those that are classes. Their cells decide first."""
    cells = {
        c: _filled(rows, c) for c, key in keys.items() if not _BOOKKEEPING_COLUMN.fullmatch(key)
    }
    marked = [column for column in cells if _holds_marks(cells[column])]
    named = [column for column in cells if _TAG_COLUMN.fullmatch(keys[column])]
    if named == marked == list(cells) and len(named) == 1:
        if any(_mark(cell) is None for cell in cells[named[0]]):
            return named, []  # classes that go by numbers
        raise AnyShotError(
            f'{place}: the column {keys[named[0]]!r} holds marks such as {cells[named[0]][0]!r}, '
            'and no names. Name the column after its class, or put class names in its cells.'
        )
    if lists := [
        column for column in named if column not in marked and (cells[column] or not marked)
    ]:
        return lists, []
    plain = [c for c in cells if c in marked or not _REMARK_COLUMN.fullmatch(keys[c])]
    # Words with no mark among them are remarks; numbers may be counts, which must not be dropped.
    worded = [
        column
        for column in plain
        if cells[column]
        and column not in marked
        and not any(_NUMBER.fullmatch(name_key(cell)) for cell in cells[column])
        and not any(_mark(cell) is not None for cell in cells[column])
    ]
    if not marked and len(worded) == 1:
        return worded, []
    if not (classes := [column for column in plain if column not in worded]):
        raise AnyShotError(
            f'{place}: it is not clear which of {quoted(keys.values())} holds the tags. Name that '
            'column "tags".'
        )
    return [], classes


def _without_header(rows: Sequence[Row]) -> list[Row]:
    place, first = rows[0]
    if len(first) > 1 and all(_holds_marks(_filled(rows, c)) for c in range(1, len(first))):
        raise AnyShotError(f'{place}: add a first line with "image" and the class names.')
    return [(place, ['image', *['tags'] * max(len(first) - 1, 1)]), *rows]


def read_tag_table(path: Path, index: PhotoIndex, labels: Labels) -> None:
    """``image,tags`` with ``a;b`` in a cell or a row for each tag; or a 0/1 column a class."""
    if not (rows := read_rows(path, _is_header)):
        raise AnyShotError(f'{path} is empty. Its first row should be "image" and "tags".')
    if not _is_header(rows[0][1]) and index.knows(rows[0][1][0]):
        rows = _without_header(rows)
    (place, header), *rows = rows
    rows = [row for row in rows if row[1] != header]  # tables that were joined repeat it
    keys = {column: key for column, cell in enumerate(header) if (key := name_key(cell))}
    # A column "picture" or "file" of marks is a class.
    named = [c for c in keys if _PHOTO_COLUMN.fullmatch(keys[c])]
    photo_column = max(
        named or range(len(header)),
        key=lambda column: sum(index.knows(_cell(cells, column)) for _, cells in rows[:50]),
    )
    if rows and _SUM_ROW.fullmatch(name_key(listed := _cell(rows[-1][1], photo_column))):
        rows = rows if index.knows(listed) else rows[:-1]
    others = {
        column: key
        for column, key in keys.items()
        if column != photo_column and (column not in named or _holds_marks(_filled(rows, column)))
    }
    lists, classes = _roles(others, rows, place)
    no_class = [column for column in classes if means_no_class(keys[column])]
    marks = {c: labels.label(header[c], place) for c in classes if c not in no_class}
    labels.in_columns = not lists
    labels.note('Taken to mean "no class"', (header[column] for column in no_class), 'columns')
    unused = (header[column] for column in others if column not in (*lists, *classes))
    labels.note(f'Not read as tags in {path.name}', unused, 'columns')
    last = max(*keys, photo_column)
    for place, cells in rows:
        if not _cell(cells, photo_column):
            raise AnyShotError(f'{place} names no photo. Add its name, or remove the line.')
        if any(cells[last + 1 :]) and last not in lists and (lists or last in classes):
            raise AnyShotError(
                f'{place} has more cells than the first line. Put quotes around a cell that '
                'holds a comma.'
            )
    mentions = [Mention(cells[photo_column], place) for place, cells in rows]
    for row, photo in zip(rows, index.pair(mentions, labels), strict=True):
        place, cells = row
        if photo and lists:
            # Tags that are parted like the columns, and not quoted, spill past the last one.
            texts = [';'.join(filter(None, cells[c : None if c == last else c + 1])) for c in lists]
            _read_lists(labels, photo, texts, place)
        elif photo:
            _read_marks(labels, photo, row, marks, no_class)
    if not labels.present:
        raise AnyShotError(
            f'{path} lists none of the photos. It lists {quoted((m.name for m in mentions), 3)}, '
            f'and the folder holds {quoted(index.photos, 3)}.'
        )
