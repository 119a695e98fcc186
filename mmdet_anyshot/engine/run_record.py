"""What a work directory was trained with."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from mmengine.config import Config
from mmengine.dist import master_only

from mmdet_anyshot.engine.run_digest import format_1_digest, training_digest
from mmdet_anyshot.files import write_json

RECORD = 'run.json'
_FORMAT_VERSION = 2


@dataclass
class RunRecord:
    """The ``run.json`` of a work directory.

    Attributes:
        training: The digest of the run.
        checkpoint: Set once training has finished.
        scaled: False for a run begun without ``scale_to_batch``, which keeps its schedule.
    """

    training: str
    checkpoint: str | None = None
    scaled: bool = False
    format_version: int = _FORMAT_VERSION

    @classmethod
    def of(cls, cfg: Config, *, scaled: bool = True) -> RunRecord:
        return cls(training_digest(cfg, scaled=scaled), scaled=scaled)

    @classmethod
    def read(cls, work_dir: str | Path) -> RunRecord | None:
        """None if there is no record, or another program's file has its name."""
        try:
            return cls(**json.loads(Path(work_dir, RECORD).read_bytes()))
        except FileNotFoundError, NotADirectoryError, ValueError, TypeError:
            return None

    @master_only
    def write(self, work_dir: str | Path) -> None:
        write_json(Path(work_dir, RECORD), asdict(self))

    def describes(self, cfg: Config) -> bool:
        if self.format_version == 1:
            return self.training == format_1_digest(cfg)
        return self.training == training_digest(cfg, scaled=self.scaled)


def holds_run(work_dir: str | Path, cfg: Config) -> bool:
    """Whether the folder holds a run of this config, finished or not."""
    record = RunRecord.read(work_dir)
    return record is not None and record.describes(cfg)


def finished_checkpoint(work_dir: str | Path, cfg: Config) -> Path | None:
    """The last checkpoint of a finished run of this config, if ``work_dir`` holds one."""
    record = RunRecord.read(work_dir)
    if record is None or record.checkpoint is None or not record.describes(cfg):
        return None
    path = Path(work_dir, record.checkpoint)
    return path if path.is_file() else None
