"""Train a config: its base stage and then, if it has shots, its fine-tuning stage."""

from collections.abc import Sequence

from mmdet_anyshot.apis import train
from mmdet_anyshot.apis.config import use_mixed_precision
from mmdet_anyshot.cli.common import plain_errors, runner_config, runner_parser
from mmdet_anyshot.compat.device import running_on
from mmdet_anyshot.errors import AnyShotError


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = runner_parser(__doc__)
    parser.add_argument('--amp', action='store_true', help='train in mixed precision')
    parser.add_argument(
        '--no-scale-to-batch',
        action='store_true',
        help="keep the config's rate and steps, whatever batch they are for",
    )
    parser.add_argument(
        '--auto-scale-lr',
        action='store_true',
        help='scale the rate to the batch, and not the steps',
    )
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        help='carry on from the last checkpoint, or from this one',
    )
    args = parser.parse_args(argv)
    cfg = runner_config(args)
    if args.no_scale_to_batch:
        cfg.scale_to_batch = False
    if args.auto_scale_lr:
        if 'base_batch_size' not in cfg.get('auto_scale_lr', {}):
            raise AnyShotError(
                f'--auto-scale-lr needs auto_scale_lr.base_batch_size in {args.config}.'
            )
        cfg.auto_scale_lr.enable = True
    if args.resume:
        cfg.resume, cfg.resume_from = True, None if args.resume == 'auto' else args.resume
    with running_on(args.device):
        if args.amp:
            use_mixed_precision(cfg)
        train(cfg)
