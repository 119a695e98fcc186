"""Training and testing a config, in one stage or two."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from mmdet.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process, master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmdet_anyshot.apis.config import Finetune, base_stage, copied, finetune_stage
from mmdet_anyshot.compat.checkpoints import last_checkpoint
from mmdet_anyshot.compat.cpu import join_ranks
from mmdet_anyshot.engine.run_record import RunRecord, finished_checkpoint, training_digest
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.errors import AnyShotError, foreign_checkpoint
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
    cfg.runner_type = cfg.get('runner_type', 'AnyShotRunner')
    # MMEngine keeps loggers and visualizers by name, so runners in one process must not share one.
    serial = next(_runner_serials)
    cfg.experiment_name = f'{cfg.get("experiment_name") or Path(cfg.work_dir).name}_{serial}'
    if cfg.get('visualizer'):
        cfg.visualizer.name = f'visualizer_{serial}'
    return RUNNERS.build(cfg)


@master_only
def _prepare_work_dir(cfg: Config, afresh: bool) -> None:
    folder = Path(cfg.work_dir)
    of_an_earlier_run = [folder / 'last_checkpoint', folder / 'metrics.json'] if afresh else []
    for stale in [*of_an_earlier_run, *folder.glob(PARTIAL_FILES)]:
        stale.unlink(missing_ok=True)
    Description.of(cfg).write(folder)


def train_stage(cfg: Config) -> Trained:
    """Train one stage. With ``cfg.resume``, carry on from the work directory's last checkpoint.

    Unlike in MMEngine, ``load_from`` stays the weights to start from; ``resume_from`` names
    another checkpoint to carry on from.
    """
    cfg, work_dir = copied(cfg), Path(cfg.work_dir)
    record = RunRecord(training_digest(cfg))
    latest = cfg.get('resume_from') or (cfg.get('resume') and last_checkpoint(cfg.work_dir))
    earlier = RunRecord.read(work_dir)
    if latest and not cfg.get('resume_from') and earlier and earlier.training != record.training:
        raise AnyShotError(
            f'{work_dir} was trained with other settings, data or number of ranks. Use another '
            f'work directory or, to carry on all the same, --resume {latest}'
        )
    cfg.resume, cfg.load_from = bool(latest), str(latest) if latest else cfg.get('load_from')
    runner, last = build_runner(cfg), _LastMetrics()
    runner.register_hook(last)
    _prepare_work_dir(cfg, afresh=not latest)
    record.write(work_dir)
    runner.train()
    barrier()
    checkpoint = Path(last_checkpoint(cfg.work_dir) or str(latest))
    record.checkpoint = checkpoint.name
    record.write(work_dir)
    if last.metrics is None and runner.val_loop is not None:
        runner.val()
    if last.metrics and is_main_process():
        write_json(work_dir / 'metrics.json', last.metrics)
    return Trained(checkpoint, last.metrics or {})


def finish_stage(cfg: Config) -> Path:
    """The last checkpoint of a stage, which is trained or carried on only if it must be."""
    cfg = copied(cfg)
    cfg.resume = True
    return finished_checkpoint(cfg.work_dir, training_digest(cfg)) or train_stage(cfg).checkpoint


@master_only
def _announce(message: str) -> None:
    print(message, flush=True)  # no runner, and so no log, exists yet


def _base_checkpoint(cfg: Config) -> Path:
    """A finished base stage with the same settings; trained now, if there is none."""
    settings, base, own = Finetune.of(cfg), base_stage(cfg), Path(cfg.work_dir, 'base')
    if settings.base_checkpoint:
        return Path(settings.base_checkpoint)
    shared, digest = Path(settings.base_work_dir or own), training_digest(base)
    beside = shared.with_name(f'{shared.name}_{digest[:8]}')
    for folder in (shared, beside, own):
        if checkpoint := finished_checkpoint(folder, digest):
            _announce(f'The base stage is trained already: using {checkpoint}.')
            return checkpoint
    # Never write over another experiment, nor far from the work directory that was asked for.
    record = RunRecord.read(shared)
    folder = shared if (record.training == digest if record else not shared.exists()) else beside
    if shared.parent != own.parent.parent:
        folder = own
    record = RunRecord.read(folder)
    base.work_dir, base.resume = str(folder), record is not None and record.training == digest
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
    stage = finetune_stage(cfg, _base_checkpoint(cfg))
    if (
        settings.base_work_dir
        and Path(settings.base_work_dir).resolve() == Path(cfg.work_dir).resolve()
    ):
        # A k = 0 config was given shots; its own work directory holds the base stage.
        stage.work_dir = str(Path(cfg.work_dir, f'k{settings.shots}_seed{settings.seed}'))
    return train_stage(stage)


def evaluate(cfg: Config, checkpoint: str | Path) -> dict[str, float]:
    """Score a checkpoint on the config's test data."""
    runner = build_runner(cfg)
    try:
        runner.load_checkpoint(str(checkpoint), strict=True)
    except RuntimeError as error:
        raise foreign_checkpoint(checkpoint, cfg.filename, error) from error
    return runner.test()
