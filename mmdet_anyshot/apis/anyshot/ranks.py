"""Sharing one job among the processes that ``torchrun`` or ``srun`` started."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import count, islice
from typing import Any

import torch
from torch import distributed

from mmdet_anyshot.compat.cpu import take_ranks_from_slurm
from mmdet_anyshot.errors import AnyShotError

_ROUND = 8  # results that a rank hands over at once, so that slow and quick photos even out
_TO_START, _TO_WORK = timedelta(minutes=10), timedelta(days=1)
_JOBS = count()


@dataclass(frozen=True)
class Ranks:
    """This process among ``count``. All of them must make the same calls, in the same order."""

    rank: int = 0
    count: int = 1

    def _from_each[T](self, job: Callable[[], T]) -> list[T]:
        """An error of the input or the disk on one rank is raised on all."""
        outcomes: list[Any] = [None] * self.count
        own: object
        try:
            own = job()
        except (AnyShotError, OSError) as error:
            own = error
        try:
            distributed.all_gather_object(outcomes, own)
        except RuntimeError as error:
            raise AnyShotError(f'Another rank has stopped; see its message. ({error})') from error
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
        return outcomes

    def from_first[T](self, job: Callable[[], T]) -> T:
        """Only the first rank runs ``job``, and all get its result."""
        own: Callable[[], Any] = (lambda: None) if self.rank else job
        return job() if self.count == 1 else self._from_each(own)[0]

    def share[T](self, items: Iterable[T]) -> Iterator[T]:
        return islice(items, self.rank, None, self.count)

    def merged[T](self, own: Iterator[T]) -> Iterator[T]:
        """From each rank's results for its ``share``, those for all items in their order."""
        if self.count == 1:
            yield from own
            return
        while any(parts := self._from_each(lambda: list(islice(own, _ROUND)))):
            yield from (part[at] for at in range(_ROUND) for part in parts if at < len(part))


ALONE = Ranks()


def _is_launched() -> bool:
    """A batch script and an interactive shell also have Slurm's variables, but are one process."""
    if 'WORLD_SIZE' in os.environ:
        return int(os.environ['WORLD_SIZE']) > 1 and {'RANK', 'MASTER_ADDR'} <= os.environ.keys()
    return int(os.environ.get('SLURM_STEP_NUM_TASKS', 1)) > 1 and 'SLURM_PTY_PORT' not in os.environ


@cache
def _meeting() -> tuple[distributed.Store, int, int]:
    if 'WORLD_SIZE' not in os.environ:
        take_ranks_from_slurm(None)
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ.get('LOCAL_RANK', 0)) % gpus)
    return next(distributed.rendezvous('env://', timeout=_TO_START))


@contextmanager
def joined_ranks(job: object) -> Iterator[Ranks]:
    """The launched processes, if they were all given an equal ``job``, and else this one alone.

    A program that has started a process group of its own also shares out its own work.
    """
    if not _is_launched() or distributed.is_initialized():
        yield ALONE
        return
    try:
        store, rank, size = _meeting()
        # The launcher's store outlives a job, and a restart.
        name = f'anyshot {os.environ.get("TORCHELASTIC_RESTART_COUNT")} {next(_JOBS)}'
        own = distributed.PrefixStore(name, store)
        own.set(f'here {rank}', '')
        own.wait([f'here {other}' for other in range(size)], _TO_START)
    except distributed.DistError as error:
        raise AnyShotError(
            f'The other ranks did not join ({error}). Run the same command on all of them, or set '
            'WORLD_SIZE=1 to work alone.'
        ) from error
    # Only results travel, never tensors, so GPUs need no NCCL either.
    distributed.init_process_group('gloo', timeout=_TO_WORK, world_size=size, rank=rank, store=own)
    try:
        ranks = Ranks(rank, size)
        yield ranks if all(other == job for other in ranks._from_each(lambda: job)) else ALONE
    finally:
        distributed.destroy_process_group()
