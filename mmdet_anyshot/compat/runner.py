"""MMEngine's Runner, made safe to interrupt and able to use CPU nodes."""

from pathlib import Path
from typing import Any

from mmdet.registry import RUNNERS
from mmengine.dist import broadcast, master_only
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.runner import Runner
from mmengine.runner.checkpoint import _load_checkpoint, _load_checkpoint_to_model

from mmdet_anyshot.compat.checkpoints import drop_log_history, read_checkpoint
from mmdet_anyshot.compat.cpu import join_ranks, on_cpu
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

_DUMP_HEADER = '# The config as mmdet_anyshot ran it.\n'


@RUNNERS.register_module()
class AnyShotRunner(Runner):
    """Writes checkpoints whole or not at all, in a form that ``weights_only=True`` loads."""

    def setup_env(self, env_cfg: dict) -> None:
        join_ranks(self.launcher, env_cfg)
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: Any) -> Any:
        if self.distributed and on_cpu() and model_wrapper_cfg is None:
            return MMDistributedDataParallel(module=model, broadcast_buffers=False)
        return super().wrap_model(model_wrapper_cfg, model)

    def _share_statistics(self) -> None:
        """Each rank gathers its own running statistics; checkpoints hold those of rank 0."""
        for name, buffer in self.model.named_buffers():
            if name.endswith(('running_mean', 'running_var')):
                broadcast(buffer)

    def dump_config(self) -> None:
        """The stock Runner does this on being built, over any file of that name."""

    @master_only
    def _dump_training_config(self) -> None:
        source = Path(self.cfg.filename or 'config')
        path = Path(self.work_dir, f'{source.stem}.py')
        if path.exists():
            is_ours = path.read_text(encoding='utf-8', errors='replace').startswith(_DUMP_HEADER)
            if self._resume or not is_ours or path.resolve() == source.resolve():
                return
        path.write_text(_DUMP_HEADER + self.cfg.pretty_text, encoding='utf-8')

    def train(self) -> Any:
        if self.cfg.get('finetune', {}).get('shots'):
            raise AnyShotError(
                "This config has two stages. Run it with mmdet_anyshot's tools/train.py."
            )
        self._dump_training_config()
        return super().train()

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == 'before_val':
            self._share_statistics()
        if fn_name == 'before_save_checkpoint':
            drop_log_history(kwargs['checkpoint'])

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        with atomic_path(Path(out_dir) / filename) as scratch:
            super().save_checkpoint(str(scratch.parent), scratch.name, *args, **kwargs)

    def load_checkpoint(self, filename: str, map_location: Any = 'cpu', **kwargs: Any) -> dict:
        read = _load_checkpoint if '://' in filename else read_checkpoint
        checkpoint = read(filename, map_location)
        self.call_hook('after_load_checkpoint', checkpoint=checkpoint)
        model = self.model.module if is_model_wrapper(self.model) else self.model
        _load_checkpoint_to_model(model, checkpoint, logger=self.logger, **kwargs)
        self._has_loaded = True
        self.logger.info(f'Loaded the checkpoint {filename}')
        return checkpoint
