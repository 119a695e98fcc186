"""What the command lines share."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mmengine.config import Config, DictAction

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.errors import AnyShotError


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with a message, not a traceback, when the cause is the input or the disk."""
    try:
        yield
    except (AnyShotError, OSError) as error:
        sys.exit(f'error: {error}')


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--cfg-options', nargs='+', action=DictAction, metavar='KEY=VALUE', help='override settings'
    )


def add_launcher(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--launcher', choices=['none', 'pytorch', 'slurm', 'mpi'], default='none')
    parser.add_argument('--local_rank', '--local-rank', type=int, help=argparse.SUPPRESS)


def runner_parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that MMDetection's train.py and test.py both take."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument('config', help='the config file')
    parser.add_argument('--work-dir', help='where logs and checkpoints go')
    parser.add_argument('--device', help='cpu, cuda or cuda:1 (default: a GPU if there is one)')
    add_config_options(parser)
    add_launcher(parser)
    return parser


def runner_config(args: argparse.Namespace) -> Config:
    cfg = load_config(args.config, args.cfg_options, args.work_dir)
    cfg.launcher = args.launcher
    return cfg
