"""Runs each job of the ``anyshot`` command, and prints its result."""

import io
import sys
from collections.abc import Callable
from typing import Any

from mmengine.logging import MMLogger
from terminaltables import AsciiTable
from tqdm import tqdm

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.fetching import fetch
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.cli.review import review
from mmdet_anyshot.compat.allocator import keep_freed_memory
from mmdet_anyshot.features import FeatureCache

SOME_PHOTOS_UNREADABLE = 3


def _finish(problems: dict[str, str]) -> None:
    if problems:
        lines = '\n'.join(f'  {problem}' for problem in problems.values())
        print(f'Missing or not readable: {len(problems)}.\n{lines}', file=sys.stderr)
        sys.exit(SOME_PHOTOS_UNREADABLE)


def _fit(**arguments: Any) -> None:
    fitted = anyshot.fit(**arguments)
    if fitted.rank:
        return
    print(*fitted.notes, f'Fitted on {fitted.photos} photos. The model is {fitted.model}', sep='\n')
    print(f'Open {fitted.report} to see what it learned.\n')
    for found in fitted.findings:
        estimate = '' if found.ap50 is None else f', estimated AP50 {found.estimate}'
        print(f'{found.name}: {found.verdict}{estimate}. {found.advice}')
    _finish(fitted.problems)


def _print_detections(photo: anyshot.Result) -> None:
    write = tqdm.write if sys.stdout.isatty() else print  # above the bar, and not through it
    for found in photo.detections:
        corners = ' '.join(f'{corner:.0f}' for corner in found.box)
        write(f'{photo.photo}\t{found.name}\t{found.score:.2f}\t{corners}')
    sys.stdout.flush()


def _detect(**arguments: Any) -> None:
    prints = not arguments.keys() & {'out', 'csv', 'counts'}
    result = anyshot.detect(**arguments, each=_print_detections if prints else None)
    if result.rank:
        return
    summary = [f'Found {result.counts.total()} objects in {len(result.photos)} photos.']
    places = ('out', 'csv', 'counts', 'draw', 'crops')
    summary += [f'Wrote {arguments[place]}.' for place in places if place in arguments]
    print(*result.notes, ' '.join(summary), sep='\n', file=sys.stderr if prints else sys.stdout)
    _finish(result.problems)


def _evaluate(**arguments: Any) -> None:
    scores = anyshot.evaluate(**arguments)
    rows = [
        [name, score.boxes, *(f'{v:.1f}' for v in (score.ap50, score.precision, score.recall))]
        for name, score in scores.classes.items()
    ]
    print(AsciiTable([['class', 'boxes', 'AP50', 'precision', 'recall'], *rows]).table)
    print(f'Mean AP50 {scores.ap50:.1f} on {scores.photos} photos.')
    for title, figures in ("By COCO's rules:", scores.coco), ('Outlines:', scores.masks):
        if figures:
            print(title, ', '.join(f'{name} {value:.1f}' for name, value in figures.items()))
    if 'report' in arguments:
        print(f'Wrote {arguments["report"]}.')
    if scores.unscored:
        print(f'Not scored, as the model or the boxes lack them: {quoted(scores.unscored)}.')
    for note in scores.notes:
        print(note)
    _finish(scores.problems)


def _export(**arguments: Any) -> None:
    print(f'Wrote {anyshot.export(**arguments)}.')


def _fetch(configs: list[str]) -> None:
    MMLogger.get_current_instance().setLevel('WARNING')  # it would report on each weight
    print(f'These now load with no network: {quoted(fetch(configs))}.')


def _cache(keep: float | None = None) -> None:
    cache = FeatureCache()
    if keep is not None:
        cache.shrink_to(keep)
    files, size = cache.usage()
    print(f'{cache.root} holds {files} feature maps in {size:.2f} GB, of at most {cache.max_gb:g}.')


_JOBS: dict[str, Callable[..., None]] = dict(
    fit=_fit,
    detect=_detect,
    evaluate=_evaluate,
    export=_export,
    fetch=_fetch,
    cache=_cache,
    review=review,
)


@plain_errors()
def run(job: str, arguments: dict[str, Any]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal lacks is no error
        sys.stdout.reconfigure(errors='backslashreplace')
    keep_freed_memory()
    _JOBS[job](**arguments)
