"""Run a study file, or plain configs over shots and seeds. Run it again to resume."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mmengine.dist import is_main_process

from mmdet_anyshot.cli.common import add_config_options, add_launcher, plain_errors
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.experiments.run_store import RunStore
from mmdet_anyshot.experiments.sweep import Sweep, run_sweep


def add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--figures', nargs='+', metavar='METRIC', help='what to report')
    parser.add_argument('--out', type=Path, help='the folder for the table and the plot')
    parser.add_argument(
        '--store', default='work_dirs/runs', help='the folder of runs that sweeps share'
    )
    add_config_options(parser)
    add_launcher(parser)


def run_and_print(
    sweep: Sweep, name: str, args: argparse.Namespace
) -> tuple[list[dict], list[str]]:
    out = args.out or Path('work_dirs', name)
    options = {**(args.cfg_options or {}), 'launcher': args.launcher}
    results = run_sweep(
        replace(sweep, figures=args.figures or sweep.figures), out, RunStore(args.store), options
    )
    if is_main_process():
        table = (out / 'table.md').read_text(encoding='utf-8')
        print(f'\n{table}The table and the plot are in {out}.')
    return results


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'files', nargs='+', type=Path, help='one study file, or configs: a row each'
    )
    parser.add_argument('--shots', nargs='+', type=int, help='values of k: a column each')
    parser.add_argument('--seeds', type=int, help='how many seeds')
    add_sweep_arguments(parser)
    args = parser.parse_args(argv)
    sweep, *others = map(Sweep.read, args.files)
    if others and (sweep or any(others)):
        raise AnyShotError('Give one study file alone, or plain configs only.')
    name = args.files[0].stem if sweep else f'sweep_{args.files[0].stem}'
    if sweep is None:
        distinct = len({path.stem for path in args.files}) == len(args.files)
        sweep = Sweep(
            {path.stem if distinct else str(path): {'config': str(path)} for path in args.files}
        )
    if args.shots:
        sweep = replace(sweep, columns={f'k = {k}': {'finetune.shots': k} for k in args.shots})
    if args.seeds is not None:
        sweep = replace(sweep, seeds=range(args.seeds))
    run_and_print(sweep, name, args)
