"""Running the sides of a comparison in turn, each in a process of its own.

A child's peak memory starts from its parent's, so nothing heavy is imported here: jobs go by name.
"""

import multiprocessing
import pkgutil
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from statistics import median
from typing import Any

_RSS_UNITS_IN_GB = 1e9 if sys.platform == 'darwin' else 1e9 / 1024


def _in_child(name: str, arguments: dict[str, Any]) -> tuple[Any, float]:
    with redirect_stdout(sys.stderr):
        result = pkgutil.resolve_name(f'benchmarks.{name}')(**arguments)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result, max(usage.ru_maxrss for usage in usages) / _RSS_UNITS_IN_GB


class Job:
    """``'module:function'`` of this package, with its arguments."""

    def __init__(self, name: str, /, **arguments: Any) -> None:
        self.name, self.arguments = name, arguments

    def run(self) -> tuple[Any, float]:
        """What the function returns, and the peak memory in gigabytes."""
        with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
            return pool.submit(_in_child, self.name, self.arguments).result()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def whole_command(words: Sequence[object]) -> float:
    """Seconds from start to exit."""
    line = [sys.executable, *map(str, words)]
    return timed(lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL))


def python(*words: object) -> Job:
    return Job('measuring:whole_command', words=words)


class Series:
    """Jobs that return seconds, as the named parts of one, with the ``total`` of some of them."""

    def __init__(self, parts: Mapping[str, Job], counted: Sequence[str]) -> None:
        self.parts, self.counted = parts, counted

    def run(self) -> tuple[dict[str, float], float]:
        results = {name: job.run() for name, job in self.parts.items()}
        seconds = {name: taken for name, (taken, _) in results.items()}
        total = dict(total=sum(seconds[name] for name in self.counted)) if self.counted else {}
        return seconds | total, max(peak for _, peak in results.values())


def with_spread(values: Sequence[float]) -> str:
    """The median, and the range if there are several."""
    marks = median(values), min(values), max(values)
    middle, low, high = (f'{mark:.3g}' if mark < 100 else f'{mark:.0f}' for mark in marks)
    return f'{middle} ({low} to {high})' if len(values) > 1 else middle


def compare(
    rounds: Sequence[Mapping[str, Job | Series]], ratios: Sequence[tuple[str, str]]
) -> Iterator[str]:
    """The lines of a report. A job returns seconds, or a mapping from its parts to their seconds.

    ``ratios`` names pairs of sides, or of their parts as ``'side: part'``.
    Ratios are taken within a round, so that a machine's slow minutes fall on both sides.
    """
    seconds: dict[str, list[float]] = defaultdict(list)
    memory: dict[str, float] = defaultdict(float)
    for number, sides in enumerate(rounds, start=1):
        for side, job in sides.items():
            print(f'Round {number} of {len(rounds)}: {side}', file=sys.stderr)
            result, peak = job.run()
            for part, taken in result.items() if isinstance(result, dict) else [('', result)]:
                name = f'{side}: {part}' if part else side
                seconds[name].append(taken)
                memory[name] = max(memory[name], peak)
    yield from ('| Side | Seconds | Peak GB |', '|---|---|---|')
    yield from (
        f'| {name} | {with_spread(seconds[name])} | {memory[name]:.2f} |' for name in seconds
    )
    yield from ('', '| Time of | Over that of | Ratio |', '|---|---|---|')
    for ours, theirs in ratios:
        for over in (name for name in seconds if ours in (name, name.partition(': ')[0])):
            under = over.replace(ours, theirs, 1)
            shares = [a / b for a, b in zip(seconds[over], seconds[under], strict=True)]
            yield f'| {over} | {under} | {with_spread(shares)} |'
