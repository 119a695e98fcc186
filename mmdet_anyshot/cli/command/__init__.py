"""Detect your own classes, learned from tagged photos.

This folder is also installed as the package ``anyshot_command``, which lets ``--help`` and typing
mistakes answer without loading PyTorch. So it imports nothing of mmdet_anyshot until it must.
"""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

_MODEL = '"base", a model that fit saved, or a training work directory'
_BOXES = 'a COCO JSON file, or a folder of VOC, YOLO or Labelme files'
_DEVICE = 'such as cpu, cuda or cuda:1 (default: the best on which everything works)'
_EXIT = (
    'Exit status: 0 done; 1 nothing was done; 2 wrong arguments; 3 done, but some photos or frames '
    'are missing or could not be read.'
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser('anyshot', description=__doc__.splitlines()[0], epilog=_EXIT)
    jobs = parser.add_subparsers(dest='job', required=True, metavar='COMMAND')

    def job(name: str, summary: str) -> Any:
        # Options that are not given stay out, so that the Python API's defaults are the only ones.
        return jobs.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        ).add_argument

    def add_box_options(add: Any, required: bool) -> None:
        add('--boxes', metavar='FILE_OR_DIR', required=required, help=_BOXES)
        add('--checked', action='store_true', help='take even unedited pre-labels as true')
        add(
            '--unlabelled',
            choices=['empty', 'unknown'],
            help='whether photos that --boxes does not list show nothing, or are not labelled yet',
        )

    def add_precision(add: Any) -> None:
        add(
            '--precision',
            choices=['auto', 'float32'],
            help='float32 is exact, and slower (default: auto, the fastest on this machine)',
        )

    add = job('fit', 'learn a detector from a folder of photos')
    add('images', metavar='IMAGES', help='the photos; each folder in it may be a class')
    add(
        '--tags',
        metavar='FILE',
        help='a CSV table or a workbook: image,tags or a 0/1 column for each class',
    )
    add_box_options(add, required=False)
    add(
        '--boxed',
        choices=['all', 'some'],
        help='whether a photo with a box of a class has one on every object of that class',
    )
    add(
        '--base',
        metavar='MODEL|none',
        help='what to add the classes to (default: the shipped base)',
    )
    add('--out', metavar='MODEL', required=True, help='the folder for the model and its report')
    add(
        '--classes',
        metavar='NAMES',
        help='"helmet,bare head": what to find, even with no labels; "NAME: WORDS" describes one',
    )
    add(
        '--teacher',
        metavar='MODEL|none',
        help='the OWL-ViT or OWLv2 model that finds classes by name (default: OWL-ViT B/32)',
    )
    add('--effort', choices=['fast', 'normal', 'best'], help='how long to train (default: normal)')
    add('--seed', type=int, help='for another draw of the random choices')
    add('--device', help=_DEVICE)
    add('--overwrite', action='store_true', help='replace the model in --out')

    add = job('review', 'label photos and fit on them, in a local page')
    add('images', metavar='PHOTOS', help='a folder of photos and videos')
    add('--out', metavar='DIR', help='for the labels and the model (default: PHOTOS-review)')
    add('--tags', metavar='FILE', help='a table of tags to start from')
    add_box_options(add, required=False)
    add('--model', metavar='MODEL', help=f'for the first guesses: {_MODEL}')
    add('--base', metavar='MODEL|none', help='what each fit adds the classes to')
    add('--port', type=int, help='default: 8643, or else a free one')
    add('--no-browser', dest='browser', action='store_false', help='only print the link')
    add('--device', help=_DEVICE)

    add = job('detect', 'find objects in a photo, a folder or a video')
    add('model', metavar='MODEL', help=_MODEL)
    add('images', metavar='IMAGES', help='a photo, a folder or a video')
    add('--out', metavar='FILE', help='a .json file, or a folder for yolo and voc (default: print)')
    add('--min-score', metavar='S', type=float, help='leave out detections below it (default: 0.5)')
    add('--tags', metavar='FILE', help='pre-label: box only the tagged classes of each photo')
    add('--csv', metavar='FILE.csv', help='a table with a row for each detection')
    add('--counts', metavar='FILE.csv', help='a table with the count of each class in each photo')
    add('--draw', metavar='DIR|FILE.mp4', help='draw the detections into a folder, or as a video')
    add('--crops', metavar='DIR', help='cut out each detection, into a folder for its class')
    add('--format', choices=['coco', 'yolo', 'voc'], help='default: coco')
    add('--masks', action='store_true', help='add outlines')
    add('--every', metavar='N', type=int, help='use every Nth frame of a video')
    add('--device', help=_DEVICE)
    add_precision(add)
    add('--overwrite', action='store_true', help='replace earlier output that is unedited')

    add = job('evaluate', 'score a model against true boxes')
    add('model', metavar='MODEL', help=_MODEL)
    add('images', metavar='IMAGES', help='the folder of photos')
    add_box_options(add, required=True)
    add('--min-score', metavar='S', type=float, help='for precision and recall (default: 0.5)')
    add('--report', metavar='FILE.html', help='also write curves, confusion and the worst mistakes')
    add('--overwrite', action='store_true', help='replace an earlier report')
    add('--device', help=_DEVICE)
    add_precision(add)

    add = job('export', 'write a model as one ONNX file')
    add('model', metavar='MODEL', help=_MODEL)
    add('--out', metavar='FILE.onnx', required=True)
    add('--overwrite', action='store_true', help='replace the file')

    add = job('fetch', 'download pretrained models now, for machines with no network')
    add(
        'configs', metavar='CONFIG', nargs='*', default=[], help='default: what fit and detect need'
    )

    add = job('cache', 'show, bound or clear the cache of features')
    add('--keep', metavar='GB', type=float, help='delete the least recently used down to this size')
    add('--clear', dest='keep', action='store_const', const=0, help='delete all of it')
    return parser


def _load_jobs() -> Callable[[str, dict[str, Any]], None]:
    """Importing is most of the time that one photo takes."""
    gc.disable()
    try:
        from mmdet_anyshot.cli.anyshot import run
    finally:
        gc.freeze()  # the modules stay to the end, so no collection need look at them
        gc.enable()
        atexit.register(gc.unfreeze)  # or Triton's bindings would report them as leaks
    return run


def main(argv: Sequence[str] | None = None) -> None:
    arguments = vars(_parser().parse_args(argv))
    if arguments['job'] == 'fit':
        # Its steps are many tiny operations. On a busy laptop, threads that spin between those
        # keep the core from the very thread that they wait for.
        os.environ.setdefault('OMP_WAIT_POLICY', 'PASSIVE')
    try:
        _load_jobs()(arguments.pop('job'), arguments)
    except ImportError as error:
        sys.exit(f'error: {error}')
    except KeyboardInterrupt:
        print('\nInterrupted. To carry on a fit or a detect, run it again.', file=sys.stderr)
        sys.exit(130)
