"""Print a split's energy score under a ZS-YOLO config's prototypes, or propose splits by it."""

import argparse
from collections.abc import Sequence

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.classes.energy import propose_splits
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.cli.common import add_config_options, plain_errors
from mmdet_anyshot.experiments.energy import split_energy, split_prototypes


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', help='gives the prototypes and the classes')
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument('--split', help="a published split, in place of the config's")
    choice.add_argument(
        '--unseen', nargs='+', metavar='NAME', help='these are unseen, and the rest seen'
    )
    choice.add_argument(
        '--propose', type=int, metavar='N', help='propose splits with N unseen classes'
    )
    parser.add_argument(
        '--count', type=int, default=5, help='how many to propose, from low energy to high'
    )
    add_config_options(parser)
    args = parser.parse_args(argv)
    cfg = load_config(args.config, args.cfg_options)
    if args.unseen is None and args.propose is None:
        print(f'{split_energy(cfg, args.split):.3f}')
        return
    split, vectors = split_prototypes(cfg)

    def with_unseen(labels: Sequence[int]) -> dict[str, list[str]]:
        novel = [split.classes[label] for label in labels]
        return {'base': [name for name in split.classes if name not in novel], 'novel': novel}

    if args.unseen:
        labels = [found[0] for found in require_names(args.unseen, split.classes, args.config)]
        print(f'{split_energy(cfg, with_unseen(labels)):.3f}')
    else:
        for energy, labels in propose_splits(vectors, args.propose, args.count):
            print(f'{energy:.3f}  {with_unseen(labels)}')
