"""Training and scoring each distinct config once, however many studies ask for it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
from filelock import FileLock
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process

from mmdet_anyshot.apis.config import Finetune, base_stage, copied, finetune_stage
from mmdet_anyshot.apis.training import evaluate, finish_stage
from mmdet_anyshot.compat.cpu import join_ranks
from mmdet_anyshot.engine.run_digest import format_1_digest, testing_digest, training_digest
from mmdet_anyshot.engine.run_record import finished_checkpoint, holds_run
from mmdet_anyshot.files import write_json


class RunStore:
    """A folder with a work directory for each training digest. Several jobs can share it."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)

    @contextmanager
    def _alone_in(self, name: str) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / f'.{name}.lock') if is_main_process() else nullcontext():
            barrier()
            yield
            barrier()

    def _trained(self, stage: Config, elsewhere: str | None = None) -> tuple[str, Path]:
        digest = format_1_digest(stage)  # the name of a run that release 0.3.0 began
        if not holds_run(self.root / digest, stage):
            digest = training_digest(stage)
        stage.update(
            work_dir=str(self.root / digest),
            val_cfg=None,
            val_dataloader=None,
            val_evaluator=None,
        )
        with self._alone_in(digest):
            done = finished_checkpoint(elsewhere, stage) if elsewhere else None
            return digest, done or finish_stage(stage)

    def score(self, cfg: Config) -> tuple[str, dict[str, float]]:
        """A name for the result, equal where the runs are the same one, and its test figures."""
        join_ranks(cfg.get('launcher', 'none'), cfg.get('env_cfg', {}))
        settings = Finetune.of(cfg)
        if settings.shots and settings.base_checkpoint:
            checkpoint = Path(settings.base_checkpoint)
        else:
            digest, checkpoint = self._trained(
                base_stage(cfg), settings.base_work_dir or cfg.work_dir
            )
        if settings.shots:
            digest, checkpoint = self._trained(finetune_stage(cfg, checkpoint))
        cfg = copied(cfg)
        cfg.work_dir = str(self.root / digest)
        name = f'{digest}-{testing_digest(cfg)}'
        path = Path(cfg.work_dir, f'{name}.json')
        with self._alone_in(name):
            if path.is_file():
                return name, json.loads(path.read_bytes())
            figures = {k: np.asarray(v).tolist() for k, v in evaluate(cfg, checkpoint).items()}
            if is_main_process():
                write_json(path, figures)
        return name, figures
