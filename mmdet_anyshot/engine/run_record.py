"""What a work directory was trained with, so that only equal runs share results."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size, master_only

from mmdet_anyshot.compat.annotations import label_files
from mmdet_anyshot.files import write_json

_TRAINING = ('model', 'train_dataloader', 'train_cfg', 'optim_wrapper', 'param_scheduler')
_ALSO_TRAINING = ('auto_scale_lr', 'randomness', 'custom_hooks')
_TESTING = ('model', 'test_dataloader', 'test_evaluator')
_WITHOUT_EFFECT = {
    'num_workers',
    'persistent_workers',
    'pin_memory',
    'val_interval',
    'cache',
    '_scope_',
}
_UNUSED_IN_BASE_TRAINING = {'terms', 'similarity', 'novel_masks'}


def _file_digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _settings(node: Any, left_out: set[str]) -> Any:
    if isinstance(node, list | tuple):
        return [_settings(item, left_out) for item in node]
    if not isinstance(node, Mapping):
        return node
    kept = {
        str(key): _settings(value, left_out) for key, value in node.items() if key not in left_out
    }
    if node.get('ann_file'):
        kept['content'] = [_file_digest(path) for path in label_files(node)]
    return kept


def _digest(settings: Any) -> str:
    text = json.dumps(settings, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def training_digest(cfg: Config) -> str:
    """Equal for configs that train the same weights."""
    left_out = _WITHOUT_EFFECT
    if cfg.model.get('stage', 'base') == 'base':
        left_out = left_out | _UNUSED_IN_BASE_TRAINING
    settings = _settings({key: cfg.get(key) for key in _TRAINING + _ALSO_TRAINING}, left_out)
    # A proposal head's test settings can serve in training; no others do.
    settings['model']['test_cfg'] = (settings['model'].get('test_cfg') or {}).get('rpn')
    start = (
        None if cfg.get('load_from') is None else _file_digest(Path(cfg.load_from)) or cfg.load_from
    )
    return _digest([settings, start, get_world_size()])


def testing_digest(cfg: Config) -> str:
    """Equal for configs that score given weights alike."""
    return _digest(_settings({key: cfg.get(key) for key in _TESTING}, _WITHOUT_EFFECT))


@dataclass
class RunRecord:
    """The ``run.json`` of a work directory. ``checkpoint`` is set once training has finished."""

    training: str
    checkpoint: str | None = None
    format_version: int = 1

    @classmethod
    def read(cls, work_dir: str | Path) -> RunRecord | None:
        path = Path(work_dir) / 'run.json'
        return cls(**json.loads(path.read_bytes())) if path.is_file() else None

    @master_only
    def write(self, work_dir: str | Path) -> None:
        write_json(Path(work_dir) / 'run.json', asdict(self))


def finished_checkpoint(work_dir: str | Path, training: str) -> Path | None:
    """The last checkpoint of a finished run with these settings, if ``work_dir`` holds one."""
    record = RunRecord.read(work_dir)
    if record is None or record.training != training or record.checkpoint is None:
        return None
    path = Path(work_dir) / record.checkpoint
    return path if path.is_file() else None
