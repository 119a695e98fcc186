"""How many objects of classes that a model has no boxes of are among its proposals."""

import argparse
from collections.abc import Sequence

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.experiments.proposals import proposal_recall


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', help="the model's config")
    parser.add_argument('checkpoint')
    parser.add_argument('data', help='the config whose test data holds the objects')
    parser.add_argument('--most', type=int, default=300, help='proposals a photo')
    parser.add_argument('--least-size', type=float, default=32, help='of an object, in pixels')
    args = parser.parse_args(argv)
    configs = load_config(args.config), args.checkpoint, load_config(args.data)
    recall = proposal_recall(*configs, most=args.most, min_size=args.least_size)
    print(*(f'{name}: {share:.0f}' for name, share in recall.items()), sep=', ')
    print(f'Mean over {len(recall)} classes: {sum(recall.values()) / len(recall):.1f}% at IoU 0.5')
