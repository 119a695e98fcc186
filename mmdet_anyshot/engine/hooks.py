"""Hooks."""

from typing import Any

from mmdet.registry import HOOKS
from mmengine.dataset import pseudo_collate
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner

_SAMPLED_PHOTOS = 128


@HOOKS.register_module()
class PrepareTrainingHook(Hook):
    """Shows a ``ClassMapDetector`` an even sample of the photos, and then tells it each step."""

    def before_train(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        dataset = runner.train_dataloader.dataset
        chosen = range(0, len(dataset), max(1, len(dataset) // _SAMPLED_PHOTOS))
        batches = (model.data_preprocessor(pseudo_collate([dataset[index]])) for index in chosen)
        model.prepare_training(batch['inputs'][0] for batch in batches)
        for measure in model.statistics.buffers():  # axes may differ in sign between processors
            broadcast(measure)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        for sample in data_batch['data_samples']:
            sample.set_metainfo(dict(step=runner.iter, max_steps=runner.max_iters))
