"""The cells of a text table or a workbook, from its header on."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import read_text

type Row = tuple[str, list[str]]  # its place, and its cells
type HeaderTest = Callable[[Sequence[str]], bool]

_WORKBOOKS = ('.xlsx', '.xlsm', '.xlsb', '.xls', '.ods')
_MAX_TITLE_ROWS = 10


def _text_rows(path: Path, is_header: HeaderTest) -> list[Row]:
    text = read_text(path)
    lines = [line for line in text.splitlines() if re.search(r'\w', line)]
    header = next(
        (line for line in lines[:_MAX_TITLE_ROWS] if is_header(re.split('[,;\t|]', line))),
        ''.join(lines[:1]),
    )
    # The first separator of that line: a later one may be parting the tags in a cell.
    separator = re.search(r'[,;\t|]', re.sub(r'"[^"]*"', '', header))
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
    return rows


def _cell_text(value: object) -> str:
    value = getattr(value, 'value', value)  # an error, such as #REF!
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _sheet_rows(path: Path, book: CalamineWorkbook, name: str) -> list[Row]:
    tells_merges = path.suffix.lower() != '.ods'
    sheet = book.get_sheet_by_name(name, load_merged_cells=tells_merges)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = [[_cell_text(value) for value in row] for row in values]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if tells_merges else ():
        # Cells that are merged down a column hold for each of their rows.
        for row in range(top + 1, min(bottom + 1, len(cells))):
            cells[row][left : left + 1] = cells[top][left : left + 1]
    return [(f'{path}, sheet {name!r}, row {n}', row) for n, row in enumerate(cells, start=1)]


def _header_place(rows: Sequence[Row], is_header: HeaderTest) -> int | None:
    return next((i for i, row in enumerate(rows[:_MAX_TITLE_ROWS]) if is_header(row[1])), None)


def _filled(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if any(row[1])]


def _workbook_rows(path: Path, is_header: HeaderTest) -> list[Row]:
    try:
        with path.open('rb') as file, CalamineWorkbook.from_filelike(file) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {n: _filled(_sheet_rows(path, book, n)) for n in shown}
    except CalamineError as error:
        raise AnyShotError(
            f'{path} is not a readable workbook ({error}). Save it with no password, or as CSV.'
        ) from error
    tables = [name for name, rows in sheets.items() if _header_place(rows, is_header) is not None]
    if len(tables := tables or [name for name, rows in sheets.items() if rows]) > 1:
        raise AnyShotError(
            f'{path} has a table on each of {quoted(tables)}. Hide the other sheets, or save the '
            'one with the tags as CSV.'
        )
    return sheets[tables[0]] if tables else []


def read_rows(path: Path, is_header: HeaderTest) -> list[Row]:
    """Without blank rows, and without the titles above a header."""
    read = _workbook_rows if path.suffix.lower() in _WORKBOOKS else _text_rows
    rows = _filled(read(path, is_header))
    return rows[_header_place(rows, is_header) or 0 :]
