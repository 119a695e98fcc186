"""Training and testing a config, in one stage or two."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from mmdet.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process, master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmdet_anyshot.apis.config import (
    Finetune,
    base_stage,
    copied,
    dataset_configs,
    finetune_stage,
)
from mmdet_anyshot.compat.checkpoints import last_checkpoint
from mmdet_anyshot.compat.cpu import join_ranks
from mmdet_anyshot.datasets.proposal_files import read_proposals
from mmdet_anyshot.engine.batch_scaling import MarkScaledHook, began_scaled, scale_to_batch
from mmdet_anyshot.engine.forecast import ForecastHook
from mmdet_anyshot.engine.run_digest import format_1_digest, training_digest
from mmdet_anyshot.engine.run_record import RunRecord, finished_checkpoint, holds_run
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.engine.work_dir import METRICS, claimed, refuse_taken
from mmdet_anyshot.errors import foreign_checkpoint
from mmdet_anyshot.files import PARTIAL_FILES, write_json

_runner_serials = itertools.count()


@dataclass(frozen=True)
class Trained:
    """The last checkpoint, and its validation figures if the config has validation data."""

    checkpoint: Path
    metrics: dict[str, float]


class _LastMetrics(Hook):
    metrics: dict[str, float] | None = None

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        self.metrics = metrics


def build_runner(cfg: Config) -> Runner:
    cfg = copied(cfg)
    for dataset in dataset_configs(cfg):
        if dataset.get('proposal_file'):
            read_proposals(dataset)  # outside our wrappers, stock code would run what is in it
    cfg.runner_type = cfg.get('runner_type', 'AnyShotRunner')
    # MMEngine keeps loggers and visualizers by name, so runners in one process must not share one.
    serial = next(_runner_serials)
    cfg.experiment_name = f'{cfg.get("experiment_name") or Path(cfg.work_dir).name}_{serial}'
    if cfg.get('visualizer'):
        cfg.visualizer.name = f'visualizer_{serial}'
    return RUNNERS.build(cfg)


@master_only
def _prepare_work_dir(cfg: Config, record: RunRecord) -> None:
    for stale in Path(cfg.work_dir).glob(PARTIAL_FILES):
        stale.unlink(missing_ok=True)
    record.write(cfg.work_dir)  # first, as it is what marks the folder as ours
    Description.of(cfg).write(cfg.work_dir)


def train_stage(cfg: Config) -> Trained:
    """Train one stage. With ``cfg.resume``, carry on from the work directory's last checkpoint.

    Unlike in MMEngine, ``load_from`` stays the weights to start from; ``resume_from`` names
    another checkpoint to carry on from. No earlier run is ever replaced.
    """
    with claimed(cfg):
        return _train_in_work_dir(copied(cfg))


def _train_in_work_dir(cfg: Config) -> Trained:
    work_dir = Path(cfg.work_dir)
    latest = cfg.get('resume_from') or (cfg.get('resume') and last_checkpoint(work_dir))
    record = RunRecord.of(cfg, scaled=not latest or began_scaled(latest))
    notice = scale_to_batch(cfg if record.scaled else copied(cfg))
    if notice and not record.scaled:
        notice = 'This run began without scaling to its batch, and keeps its rate and steps.'
    cfg.resume, cfg.load_from = bool(latest), str(latest) if latest else cfg.get('load_from')
    runner, last = build_runner(cfg), _LastMetrics()
    runner.register_hook(last)
    runner.register_hook(ForecastHook(notice))
    if record.scaled:
        runner.register_hook(MarkScaledHook())
    _prepare_work_dir(cfg, record)
    runner.train()
    barrier()
    checkpoint = Path(last_checkpoint(cfg.work_dir) or str(latest))
    record.checkpoint = checkpoint.name
    record.write(work_dir)
    if last.metrics is None and runner.val_loop is not None:
        runner.val()
    if last.metrics and is_main_process():
        write_json(work_dir / METRICS, last.metrics)
    return Trained(checkpoint, last.metrics or {})


def finish_stage(cfg: Config) -> Path:
    """The last checkpoint of a stage, which is trained or carried on only if it must be."""
    cfg = copied(cfg)
    cfg.resume = True
    return finished_checkpoint(cfg.work_dir, cfg) or train_stage(cfg).checkpoint


@master_only
def _announce(message: str) -> None:
    print(message, flush=True)  # no runner, and so no log, exists yet


def _base_checkpoint(cfg: Config) -> Path:
    """A finished base stage with the same settings; trained now, if there is none."""
    settings, base, own = Finetune.of(cfg), base_stage(cfg), Path(cfg.work_dir, 'base')
    if settings.base_checkpoint:
        return Path(settings.base_checkpoint)
    shared, digests = (
        Path(settings.base_work_dir or own),
        (format_1_digest(base), training_digest(base)),
    )
    near_shared, near_own = (
        [folder, *(folder.with_name(f'{folder.name}_{digest[:8]}') for digest in digests)]
        for folder in (shared, own)
    )
    for folder in (*near_shared, *near_own):
        if checkpoint := finished_checkpoint(folder, base):
            _announce(f'The base stage is trained already: using {checkpoint}.')
            return checkpoint
    # Never write over another experiment, nor far from the work directory that was asked for.
    places = near_shared if shared.parent == own.parent.parent else near_own
    fresh = places[-1] if places[0].exists() else places[0]
    folder = next((place for place in places if holds_run(place, base)), fresh)
    base.work_dir, base.resume = str(folder), True
    barrier()  # every rank has looked before any writes
    _announce(f'The base stage has no checkpoint yet: training it first, in {folder}.')
    base.resume_from = None
    return train_stage(base).checkpoint


def train(cfg: Config) -> Trained:
    """Train a config to its end: the base stage and, if ``finetune.shots`` is set, the k shots."""
    join_ranks(cfg.get('launcher', 'none'), cfg.get('env_cfg', {}))
    settings = Finetune.of(cfg)
    if not settings.shots:
        return train_stage(cfg)
    work_dir = Path(cfg.work_dir)
    if settings.base_work_dir and Path(settings.base_work_dir).resolve() == work_dir.resolve():
        # A k = 0 config was given shots; its own work directory holds the base stage.
        work_dir /= f'k{settings.shots}_seed{settings.seed}'
    stage = copied(cfg)
    stage.work_dir = str(work_dir)
    refuse_taken(stage)  # now, and not after days of base training
    return train_stage(finetune_stage(stage, _base_checkpoint(cfg)))


def evaluate(cfg: Config, checkpoint: str | Path) -> dict[str, float]:
    """Score a checkpoint on the config's test data."""
    runner = build_runner(cfg)
    try:
        runner.load_checkpoint(str(checkpoint), strict=True)
    except RuntimeError as error:
        raise foreign_checkpoint(checkpoint, cfg.filename, error) from error
    return runner.test()
