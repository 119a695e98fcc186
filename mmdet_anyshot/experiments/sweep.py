"""A table of experiments, each repeated over seeds."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process

from mmdet_anyshot.apis.config import load_config
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.experiments.run_store import RunStore
from mmdet_anyshot.files import write_json
from mmdet_anyshot.visualization.sweep_report import write_report


@dataclass(frozen=True)
class Sweep:
    """Each cell runs its row's config with the options of its row and its column.

    Attributes:
        rows: Title -> ``dict(config=path, options=...)``.
        columns: Title -> options, with dotted keys as in ``--cfg-options``.
        figures: The metrics to report. By default, the novel AP.
        seed_keys: The settings that each of ``seeds`` is written to. Where a seed changes nothing,
            as at k = 0, the cell is one run and has no interval.
    """

    rows: Mapping[str, Mapping[str, Any]]
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: {'result': {}})
    figures: Sequence[str] = ()
    seeds: Sequence[int] = (0,)
    seed_keys: Sequence[str] = ('finetune.seed',)

    @classmethod
    def read(cls, path: str | Path) -> Sweep | None:
        """A study file, whose configs are relative to it; None if it is a plain config."""
        study = load_config(path).to_dict()
        if 'rows' not in study:
            return None
        for row in study['rows'].values():
            row['config'] = str(Path(path).parent / row['config'])
        return cls(**{item.name: study[item.name] for item in fields(cls) if item.name in study})


_USUAL_FIGURES = (
    'voc/novel/AP50',
    'coco/novel/bbox_AP',
    'coco/novel/segm_AP',
    'zero_shot/unseen/AP',
)


def _refuse_foreign_report(out_dir: Path) -> None:
    with suppress(OSError, ValueError, TypeError, LookupError):
        if {'row', 'column', 'runs'} <= set(json.loads((out_dir / 'results.json').read_bytes())[0]):
            return
    for name in ('results.json', 'table.md', 'plot.png'):
        if (out_dir / name).exists():
            raise AnyShotError(f'{out_dir / name} is not from a sweep. Give another --out.')


def run_sweep(
    sweep: Sweep, out_dir: str | Path, store: RunStore, options: Mapping[str, Any] | None = None
) -> tuple[list[dict], list[str]]:
    """Run what the store lacks, and write ``results.json``, ``table.md`` and ``plot.png``.

    Returns the cells, each with its ``row``, ``column``, the row's ``config`` and ``options``,
    and the metrics of its distinct ``runs``; and the figures reported.
    """
    if not sweep.seeds:
        raise AnyShotError('A sweep needs at least one seed.')
    _refuse_foreign_report(Path(out_dir))
    # Every config loads before any trains, so that a slip in the last costs no time.
    planned = {
        (row, column): [
            load_config(
                given['config'],
                {
                    **(options or {}),
                    **given.get('options', {}),
                    **changes,
                    **dict.fromkeys(sweep.seed_keys, seed),
                },
            )
            for seed in sweep.seeds
        ]
        for row, given in sweep.rows.items()
        for column, changes in sweep.columns.items()
    }
    cells = []
    for (row, column), configs in planned.items():
        runs = list(dict(map(store.score, configs)).values())
        cells.append({'row': row, 'column': column, 'options': {}, **sweep.rows[row], 'runs': runs})
    known = dict.fromkeys(name for cell in cells for run in cell['runs'] for name in run)
    figures = [name for name in sweep.figures or _USUAL_FIGURES if name in known]
    if not figures:
        raise AnyShotError(
            f'No run reports {quoted(sweep.figures or _USUAL_FIGURES)}. '
            f'They report {quoted(known)}.'
        )
    if is_main_process():
        write_json(Path(out_dir, 'results.json'), cells)
        write_report(cells, figures, Path(out_dir))
    return cells, figures
