"""The guard in front of a work directory: training adds to its own run, and replaces none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process

from mmdet_anyshot.compat.checkpoints import last_checkpoint
from mmdet_anyshot.engine.run_record import RECORD, RunRecord
from mmdet_anyshot.engine.saved_model import DESCRIPTION, WEIGHTS
from mmdet_anyshot.errors import AnyShotError

METRICS = 'metrics.json'
_RESULTS = ('*.pth', 'last_checkpoint', METRICS)
_SIGNS_OF_A_RUN = (*_RESULTS, RECORD, DESCRIPTION, '*.pt', '*.ckpt', '*.safetensors')
_ELSEWHERE = 'Give another --work-dir'


def _first_of(folder: Path, patterns: tuple[str, ...]) -> Path | None:
    return next((path for pattern in patterns for path in sorted(folder.glob(pattern))), None)


def _is_checkpoint_of(folder: Path, checkpoint: str | Path) -> bool:
    path = Path(checkpoint).resolve()
    last = last_checkpoint(folder)  # which the hook's out_dir may have put elsewhere
    return path.parent in (folder.resolve(), last and last.resolve().parent)


def refuse_taken(cfg: Config) -> None:
    """Raise unless the work directory is free, or holds a run that ``cfg`` asks to carry on."""
    folder, named = Path(cfg.work_dir), cfg.get('resume_from')
    if (folder / WEIGHTS).exists():
        raise AnyShotError(f'{folder} holds a saved model. {_ELSEWHERE}.')
    record = RunRecord.read(folder)
    if not (found := _first_of(folder, _RESULTS if record else _SIGNS_OF_A_RUN)):
        return
    if named:
        if not _is_checkpoint_of(folder, named):
            raise AnyShotError(f'{folder} holds another run than that of {named}. {_ELSEWHERE}.')
        if record and record.checkpoint not in (None, Path(named).name):
            raise AnyShotError(
                f'Carrying on from {named} would replace {record.checkpoint}, the end of a '
                f'finished run. {_ELSEWHERE}.'
            )
    elif record is None:
        raise AnyShotError(
            f"{folder} holds {found.name} of another program's run or model. {_ELSEWHERE}. If it "
            'is a run of this config, --resume CHECKPOINT carries it on.'
        )
    elif not cfg.get('resume'):
        state, use = (
            ('a finished', 'score it again') if record.checkpoint else ('an unfinished', 'carry on')
        )
        raise AnyShotError(
            f'{folder} holds {state} run. Add --resume to {use}. To train anew, give another '
            '--work-dir, or delete this one.'
        )


def _refuse_other_settings(cfg: Config) -> None:
    folder = Path(cfg.work_dir)
    record = RunRecord.read(folder)
    if record and _first_of(folder, _RESULTS) and not record.describes(cfg):
        raise AnyShotError(
            f'{folder} was trained with other settings, data or number of ranks. {_ELSEWHERE} '
            f'or, to carry on all the same, --resume {last_checkpoint(folder) or "CHECKPOINT"}'
        )


@contextmanager
def claimed(cfg: Config) -> Iterator[None]:
    """Hold the work directory for this stage alone, if it may be written."""
    refuse_taken(cfg)
    if not cfg.get('resume_from'):
        _refuse_other_settings(cfg)
    with ExitStack() as stack:
        if is_main_process():
            Path(cfg.work_dir).mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(Path(cfg.work_dir, '.lock'), timeout=0))
            except Timeout as error:
                raise AnyShotError(
                    f'Another job is training in {cfg.work_dir}. {_ELSEWHERE}, or wait for it.'
                ) from error
        barrier()  # every rank has looked before any writes
        yield
