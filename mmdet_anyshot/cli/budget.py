"""With this much labelling time, tags or boxes? Tries each mix on a config's labelled data."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mmengine.dist import is_main_process

from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.cli.sweep import add_sweep_arguments, run_and_print
from mmdet_anyshot.experiments.budget import advice, budget_sweep


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', type=Path, help='a UniT config')
    budget = parser.add_mutually_exclusive_group(required=True)
    budget.add_argument('--minutes', type=float, help='labelling time for each novel class')
    budget.add_argument('--boxes', type=float, help='or the boxes a class that the time would buy')
    parser.add_argument('--seconds-per-tag', type=float, default=20, help='to tag one photo')
    parser.add_argument('--tags-per-box', type=float, default=7, help='tags in the time of one box')
    parser.add_argument(
        '--tag-shares', nargs='+', type=float, default=[0, 0.5, 1], help='mixes to try'
    )
    parser.add_argument('--seeds', type=int, default=3, help='draws of the photos and the boxes')
    add_sweep_arguments(parser)
    args = parser.parse_args(argv)
    if min(args.seconds_per_tag, args.tags_per_box) <= 0:
        parser.error('--seconds-per-tag and --tags-per-box must be above 0')
    boxes = (
        args.boxes
        if args.minutes is None
        else 60 * args.minutes / args.seconds_per_tag / args.tags_per_box
    )
    sweep = budget_sweep(args.config, boxes, args.tag_shares, args.seeds, args.tags_per_box)
    cells, figures = run_and_print(sweep, f'budget_{args.config.stem}_{boxes:.3g}', args)
    if is_main_process():
        print(advice(cells, figures[0]))
