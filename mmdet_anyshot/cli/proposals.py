"""Write the proposal files that a config names. Files that exist are kept."""

import argparse
from collections.abc import Callable, Sequence

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.cli.common import add_config_options, plain_errors
from mmdet_anyshot.datasets.proposals import Proposals, mcg_files, selective_search
from mmdet_anyshot.experiments.proposals import make_proposal_files, rpn_proposals


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', help='a config whose datasets have a proposal_file')
    sources = parser.add_mutually_exclusive_group(required=True)
    sources.add_argument('--selective-search', action='store_true')
    sources.add_argument(
        '--rpn', nargs=2, metavar=('CONFIG', 'CHECKPOINT'), help='a trained detector'
    )
    sources.add_argument('--mcg', metavar='FOLDER', help="MCG's published .mat files of boxes")
    parser.add_argument('--most', type=int, default=5000, help='proposals a photo')
    add_config_options(parser)
    args = parser.parse_args(argv)
    source: Callable[[str], Proposals] = selective_search
    if args.rpn:
        source = rpn_proposals(load_config(args.rpn[0]), args.rpn[1])
    elif args.mcg:
        source = mcg_files(args.mcg)
    for path, written in make_proposal_files(
        load_config(args.config, args.cfg_options), source, args.most
    ).items():
        print(f'Wrote {path}' if written else f'Kept {path}; delete it to make it again.')
