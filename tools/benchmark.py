#!/usr/bin/env python
"""Time our paths and their peers in turn, and print the ratios. See docs/speed.md."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.cases import CASES, Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('cases', nargs='+', choices=list(CASES))
    parser.add_argument('--rounds', type=int, default=3, help='how often each side runs')
    parser.add_argument('--photos', type=int, help="how many to use (default: the case's own)")
    parser.add_argument('--threads', type=int, help="for every side (default: PyTorch's choice)")
    parser.add_argument('--voc', type=Path, default='data/VOCdevkit', help='see docs/data.md')
    pairs: dict = dict(nargs=2, metavar=('MODEL', 'PHOTOS'), action='append', default=[])
    parser.add_argument('--job', **pairs, help='for "jobs": a model, and a folder of only photos')
    parser.add_argument('--job-aside', **pairs, help='the same, but left out of the total')
    args = parser.parse_args()
    if any(n is not None and n < 1 for n in (args.rounds, args.photos, args.threads)):
        parser.error('--rounds, --photos and --threads must be 1 or more.')
    if args.threads:
        os.environ['OMP_NUM_THREADS'] = str(args.threads)
    for name in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ['ANYSHOT_CACHE'] = str(Path(scratch, 'cache'))
            given = args.voc.resolve(), args.rounds, args.photos, args.job, args.job_aside
            settings = Settings(Path(scratch), *given)
            print(f'\n## {name}\n', *CASES[name](settings), sep='\n', flush=True)


if __name__ == '__main__':
    main()
