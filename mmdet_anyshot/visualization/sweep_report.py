"""The table and the plot of a sweep."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mmdet_anyshot.evaluation.intervals import Estimate
from mmdet_anyshot.files import atomic_path
from mmdet_anyshot.visualization.figures import literal, new_figure, save_figure

_Grid = dict[str, dict[str, Estimate | None]]


def _grid(cells: Sequence[dict], figure: str) -> _Grid:
    grid: _Grid = {}
    for cell in cells:
        values = [run[figure] for run in cell['runs'] if figure in run]
        grid.setdefault(cell['row'], {})[cell['column']] = Estimate.of(values) if values else None
    return grid


def _gains(cells: Sequence[dict], figures: Sequence[str]) -> dict[str, dict[str, str]]:
    """Of each cell over the first, for the figures that come with resamples of the photos."""

    def gain(cell: dict, figure: str) -> np.ndarray:
        own, first = (np.mean([run[figure] for run in c['runs']], axis=0) for c in (cell, cells[0]))
        return own - first

    def text(cell: dict, figure: str) -> str:
        low, high = np.quantile(gain(cell, f'{figure}_resampled'), [0.025, 0.975])
        return f'{gain(cell, figure):+.1f} ({low:+.1f} to {high:+.1f})'

    runs = [run for cell in cells for run in cell['runs']]
    paired = [name for name in figures if all(f'{name}_resampled' in run for run in runs)]
    return {
        f'{cell["row"]}, {cell["column"]}': {name: text(cell, name) for name in paired}
        for cell in cells[1:]
        if paired
    }


def _table(figure: str, grid: Mapping[str, Mapping[str, object]]) -> str:
    columns = list(next(iter(grid.values())))
    rows = [[figure, *columns], ['---'] * (len(columns) + 1)]
    rows += [
        [row, *(str(value or '-') for value in values.values())] for row, values in grid.items()
    ]
    return ''.join(
        '| ' + ' | '.join(cell.replace('|', r'\|') for cell in row) + ' |\n' for row in rows
    )


def write_report(cells: Sequence[dict], figures: Sequence[str], out_dir: Path) -> None:
    grids = {figure: _grid(cells, figure) for figure in figures}
    tabled = grids
    if len(columns := {cell['column'] for cell in cells}) == 1:
        # One column: the figures share a table, and the rows run along the plot.
        (column,) = columns
        rows = list(grids[figures[0]])
        tabled = {
            column: {row: {name: grids[name][row][column] for name in figures} for row in rows}
        }
        grids = {
            name: {column: {row: grids[name][row][column] for row in rows}} for name in figures
        }
    with atomic_path(out_dir / 'table.md') as scratch:
        tables = [_table(title, grid) for title, grid in tabled.items()]
        tables.append('Means over seeds, with 95% intervals.\n')
        if gains := _gains(cells, figures):
            tables.append(_table(f'Gain over {cells[0]["row"]}', gains))
            tables.append('With 95% intervals over photos, drawn again alike for every run.\n')
        scratch.write_text('\n'.join(tables), encoding='utf-8')
    chart = new_figure(8, 3.2 * len(grids))
    for axes, (figure, grid) in zip(
        chart.subplots(len(grids), squeeze=False)[:, 0], grids.items(), strict=True
    ):
        for shift, (row, values) in zip(
            np.linspace(-0.2, 0.2, len(grid) + 2)[1:-1], grid.items(), strict=True
        ):
            means = [value.mean if value else np.nan for value in values.values()]
            margins = [value.margin or 0 if value else 0 for value in values.values()]
            positions = np.arange(len(values))
            axes.errorbar(
                positions + shift, means, margins, marker='o', capsize=3, label=literal(row)
            )
            axes.set_xticks(positions, map(literal, values), rotation=15)
        axes.set(ylabel=literal(figure))
        axes.grid(axis='y', alpha=0.3)
        axes.legend(loc='center left', bbox_to_anchor=(1, 0.5), frameon=False)
    save_figure(chart, out_dir / 'plot.png')
