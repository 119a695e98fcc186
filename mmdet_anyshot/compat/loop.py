"""MMEngine's iteration loop, resuming at once and exactly."""

import itertools
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from mmdet.registry import LOOPS
from mmengine.runner import IterBasedTrainLoop, Runner
from torch.utils.data import DataLoader


@LOOPS.register_module()
class ResumableIterLoop(IterBasedTrainLoop):
    """On resuming, skips the indices of earlier batches; the stock loop loads them all again.

    Each step is seeded by its number, so a resumed run ends as an unbroken one does. Only random
    augmentation in data-loader workers starts afresh.
    """

    def __init__(self, runner: Runner, dataloader: dict, **kwargs: Any) -> None:
        self._loader = runner.build_dataloader(dataloader, seed=runner.seed)
        # The stock constructor would start the workers, before the step to start from is known.
        idle = DataLoader(self._loader.dataset, batch_sampler=self._loader.batch_sampler)
        super().__init__(runner, idle, **kwargs)

    def _index_batches(self) -> Iterator[list[int]]:
        batches = self._loader.batch_sampler
        for epoch in itertools.count():
            batches.sampler.set_epoch(epoch)
            yield from batches

    def _seed_step(self) -> None:
        key = [self.runner.seed, self.runner.rank, self._iter]
        seed = int(np.random.SeedSequence(key).generate_state(1)[0])
        for reseed in (random.seed, np.random.seed, torch.manual_seed):
            reseed(seed)

    def run(self) -> Any:
        kept = ('num_workers', 'collate_fn', 'worker_init_fn', 'pin_memory', 'prefetch_factor')
        remaining = DataLoader(
            self._loader.dataset,
            batch_sampler=itertools.islice(self._index_batches(), self._iter, None),
            **{name: getattr(self._loader, name) for name in kept},
        )
        # The stock loop discards one batch for each step that is done.
        self.dataloader_iterator = itertools.chain([None] * self._iter, iter(remaining))
        self._seed_step()
        return super().run()

    def run_iter(self, data_batch: Any) -> None:
        super().run_iter(data_batch)
        self._seed_step()
