"""Score how well a ZS-YOLO checkpoint names what it finds, by either way of naming."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.cli.common import add_config_options, plain_errors
from mmdet_anyshot.experiments.naming import fit_classifier, score_names
from mmdet_anyshot.experiments.outputs import writing
from mmdet_anyshot.files import write_json


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('checkpoint', type=Path)
    parser.add_argument('--by', choices=['semantics', 'classifier'], default='semantics')
    parts = ['test-unseen', 'test-mix', 'test-seen', 'test']
    parser.add_argument('--parts', nargs='+', choices=parts, default=parts[:2])
    parser.add_argument('--work-dir', help='where the figures and the fitted classifier go')
    add_config_options(parser)
    args = parser.parse_args(argv)
    cfg, checkpoint = load_config(args.config, args.cfg_options, args.work_dir), args.checkpoint
    with writing(out := Path(cfg.work_dir, f'names_by_{args.by}.json')):
        if args.by == 'classifier':
            with writing(checkpoint := Path(cfg.work_dir, f'{checkpoint.stem}_classifier.pth')):
                fit_classifier(cfg, args.checkpoint, checkpoint)
        write_json(out, {part: score_names(cfg, checkpoint, args.by, part) for part in args.parts})
    print(f'Wrote {out}')
