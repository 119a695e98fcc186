"""Working on several photos at once, with the results in order and few of them in memory."""

import math
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import torch
from PIL import Image

from mmdet_anyshot.apis.anyshot.ranks import ALONE, Ranks
from mmdet_anyshot.collection.photos import UnreadablePhoto, read_photo
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.features.views import Size

type Outcome[R] = tuple[str, R | UnreadablePhoto]

_MAX_WORKERS = 8  # each holds a decoded photo, and all share Python's lock


def _take_threads(own: int, usual: int) -> None:
    torch.get_num_threads()  # a thread's first call would undo the next line
    torch.set_num_threads(own)
    # That has also become the number for all new threads, which another thread can set back.
    (setter := threading.Thread(target=torch.set_num_threads, args=[usual])).start()
    setter.join()


def in_order[T, R](
    function: Callable[[T], R], items: Iterable[T], count: int | None = None
) -> Generator[R]:
    """``map``, by workers that divide PyTorch's threads among them. ``count`` is that of items.

    A photo for each thread is faster than all threads on one photo, and hides the decoding.
    """
    threads = torch.get_num_threads()
    workers = min(threads // math.ceil(threads / _MAX_WORKERS), threads if count is None else count)
    if workers <= 1:
        yield from map(function, items)
        return
    start = partial(_take_threads, threads // workers, threads)
    with ThreadPoolExecutor(workers, initializer=start) as pool:
        yield from pool.map(function, items, buffersize=2 * workers)


def _attempt[T, R](function: Callable[[str, T], R], item: tuple[str, T]) -> Outcome[R]:
    try:
        return item[0], function(*item)
    except UnreadablePhoto as error:
        return item[0], error


def _successes[R](outcomes: Iterable[Outcome[R]], problems: dict[str, str] | None) -> Iterator[R]:
    for name, outcome in outcomes:
        if not isinstance(outcome, UnreadablePhoto):
            yield outcome
        elif problems is None:
            raise outcome
        else:
            problems[name] = str(outcome)


def readable[T, R](
    function: Callable[[str, T], R],
    named: Iterable[tuple[str, T]],
    problems: dict[str, str] | None,
    count: int | None = None,
) -> Iterator[R]:
    """``in_order``, less the unreadable photos, which go into ``problems`` or else raise."""
    with closing(in_order(partial(_attempt, function), named, count)) as outcomes:
        yield from _successes(outcomes, problems)


def map_photos[R](
    function: Callable[[str, Image.Image, Size], R],
    photos: Mapping[str, Path],
    pixels: int,
    problems: dict[str, str],
    title: str,
    ranks: Ranks = ALONE,
    done: int = 0,
) -> Generator[R]:
    """``function`` of each photo's name, pixels and full size, in order and with a progress bar.

    It runs in several threads, and on one of the ``ranks``; each rank gets all results. Unreadable
    photos go into ``problems``. The bar starts at ``done``.
    """

    def work(name: str, path: Path) -> R:
        return function(name, *read_photo(path, pixels))

    share, count = ranks.share(photos.items()), math.ceil(len(photos) / ranks.count)
    with closing(in_order(partial(_attempt, work), share, count)) as own:
        counts = dict(initial=done, total=done + len(photos), disable=ranks.rank > 0)
        yield from _successes(progress(ranks.merged(own), title, 'photo', **counts), problems)
