"""Score a checkpoint on a config's test data."""

from collections.abc import Sequence
from pathlib import Path

from mmdet.engine.hooks.utils import trigger_visualization_hook

from mmdet_anyshot.apis import evaluate
from mmdet_anyshot.cli.common import plain_errors, runner_config, runner_parser
from mmdet_anyshot.compat.device import running_on
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.experiments.outputs import writing


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = runner_parser(__doc__)
    parser.add_argument('checkpoint', help='the checkpoint file')
    parser.add_argument('--out', help='also write the detections to this .pkl file')
    parser.add_argument('--show', action='store_true', help='show the detections in a window')
    parser.add_argument('--show-dir', help='draw the detections into this folder')
    parser.add_argument('--wait-time', type=float, default=2, help='seconds to show each photo')
    parser.add_argument(
        '--tta', action='store_true', help="use the config's tta_model and tta_pipeline"
    )
    args = parser.parse_args(argv)
    cfg = runner_config(args)
    if args.show_dir:
        # Drawings take their photos' names. A plain name is a folder inside this test's own.
        drawings = Path(cfg.work_dir, 'this test', args.show_dir).resolve()
        if any(drawings.glob('*')):
            raise AnyShotError(f'{drawings} holds files already. Give a new --show-dir.')
    if args.show or args.show_dir:
        cfg = trigger_visualization_hook(cfg, args)
    if args.tta:
        if 'tta_model' not in cfg or 'tta_pipeline' not in cfg:
            raise AnyShotError(f'--tta needs tta_model and tta_pipeline in {args.config}.')
        cfg.model = dict(**cfg.tta_model, module=cfg.model)
        cfg.test_dataloader.dataset.pipeline = cfg.tta_pipeline
    if args.out:
        if not args.out.endswith(('.pkl', '.pickle')):
            raise AnyShotError(f'--out is {args.out}; it must end in .pkl.')
        metrics = (
            cfg.test_evaluator if isinstance(cfg.test_evaluator, list) else [cfg.test_evaluator]
        )
        cfg.test_evaluator = [*metrics, dict(type='DumpDetResults', out_file_path=args.out)]
    outputs = [Path(args.out)] if args.out else []
    with running_on(args.device), writing(*outputs, inputs=[args.checkpoint]):
        evaluate(cfg, args.checkpoint)
