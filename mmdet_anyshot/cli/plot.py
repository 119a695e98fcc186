"""Draw the pictures of both papers."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.cli.common import add_config_options, plain_errors
from mmdet_anyshot.experiments import pictures
from mmdet_anyshot.experiments.outputs import writing


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(dest='kind', required=True)

    def kind(name: str, about: str, of_model: bool = True) -> argparse.ArgumentParser:
        command = kinds.add_parser(name, help=about, description=about)
        if of_model:
            command.add_argument('config')
            command.add_argument('checkpoint')
            add_config_options(command)
        command.add_argument(
            '--out', type=Path, required=True, help='the picture, or the folder for several'
        )
        return command

    drawn = kind('detections', 'boxes and masks on photos: base blue, novel orange')
    drawn.add_argument('photos', nargs='+', type=Path)
    drawn.add_argument('--min-score', type=float, default=0.3)
    kind('similarity', "UniT's novel-by-base heat map")
    borrowed = kind('borrowed', 'the base classes that one UniT detection borrowed from')
    borrowed.add_argument('photo', type=Path)
    borrowed.add_argument('--rank', type=int, default=1, help='which detection of a novel class')
    kind('tsne', "a t-SNE of ZS-YOLO's predicted semantics").add_argument(
        '--most', type=int, default=2000, help='photos'
    )
    curves = kind(
        'curves', 'precision against recall, and recall against confidence', of_model=False
    )
    curves.add_argument(
        '--model', nargs=2, action='append', required=True, metavar=('CONFIG', 'CHECKPOINT')
    )
    add_config_options(curves)
    energy = kind('energy', 'unseen AP against the energy score of splits', of_model=False)
    energy.add_argument('results', type=Path, help="a sweep's results.json")
    return parser


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    args = vars(_parser().parse_args(argv))
    kind, options, out = args.pop('kind'), args.pop('cfg_options', None), args['out']
    if 'config' in args:
        args['cfg'] = load_config(args.pop('config'), options)
    if 'model' in args:
        args['models'] = {
            saved: (load_config(config, options), saved) for config, saved in args.pop('model')
        }
    chart = [] if kind == 'detections' else [out]  # that one guards each picture in its folder
    with writing(*chart, inputs=[args['photo']] if 'photo' in args else []):
        getattr(pictures, kind)(**args)
    print(f'Wrote {out}')
