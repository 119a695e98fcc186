"""The configs that ``anyshot fit`` trains."""

import multiprocessing
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mmengine.config import Config

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.fit_classes import FitClasses
from mmdet_anyshot.apis.anyshot.scale import choose_scale
from mmdet_anyshot.apis.config import CONFIGS, copied, load_config
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto, write_records
from mmdet_anyshot.engine.run_digest import training_digest
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.class_map.detector import ClassMapDetector


def fit_config(base: Detector | None, collection: Collection, seed: int) -> Config:
    """With the networks of ``base``, at the scale that the boxes need."""
    cfg = load_config(CONFIGS / '_base_' / 'fit.py')
    # No workers start, so the caller's own choice can stay.
    cfg.env_cfg.mp_cfg.mp_start_method = multiprocessing.get_start_method()
    if base is not None:
        if not isinstance(base.model, ClassMapDetector):
            raise AnyShotError('The base must be a model of the class-map recipe, as fit makes.')
        cache = cfg.model.backbone.cache
        cfg.model = dict(base.description.model, train_cfg=cfg.model.train_cfg)
        cfg.model.backbone.cache, cfg.test_pipeline = cache, base.description.pipeline
        cfg.tiling = base.description.tiling
    cfg.randomness.seed = seed
    if not (base and base.description.reported):  # an earlier fit's classes need their own scale
        tokens, tiling = choose_scale(collection.photos, Description.of(cfg).tokens, cfg.fit.scale)
        for step in (step for step in cfg.test_pipeline if 'tokens' in step):
            step.tokens = tokens
        cfg.tiling = tiling and asdict(tiling)
    return cfg


def held_back(photos: Sequence[EncodedPhoto], cfg: Config) -> set[str]:
    """The photos that the trial does not see: none that a rare class cannot spare."""
    counts = sum((photo.tags == PRESENT).astype(int) for photo in photos)
    held: set[str] = set()
    for photo in random.Random(cfg.randomness.seed).sample(photos, len(photos)):
        left = counts - (photo.tags == PRESENT)
        if (
            len(held) + 1 <= cfg.fit.held_back * len(photos)
            and (left[photo.tags == PRESENT] >= cfg.fit.min_kept).all()
        ):
            counts = left
            held.add(photo.name)
    return held


@dataclass(frozen=True)
class FitStages:
    """Each works in ``folder``. ``start`` is the base's weights, with rows for the new classes."""

    cfg: Config
    folder: Path
    classes: FitClasses
    partly_boxed: list[int]
    start: Path | None

    def _stage(
        self, name: str, title: str, photos: Sequence[EncodedPhoto], start: Path | None
    ) -> Config:
        cfg, settings, labels = copied(self.cfg), self.cfg.fit.stages[name], self.classes.labels
        write_records(records := self.folder / f'{name}.json', photos, labels, self.partly_boxed)
        split, dataset = self.classes.split.to_dict(), cfg.train_dataloader.dataset
        dataset.update(split=split, dataset=dict(ann_file=str(records)))
        dataset.pipeline[-1].backbone = cfg.model.backbone
        boxed = {labels[box.label] for photo in photos for box in photo.boxes}
        cfg.model.update(
            split=split,
            stage='finetune' if self.start else 'base',
            learning=labels,
            boxed=sorted(boxed),
            partly_boxed=self.partly_boxed,
        )
        if not self.start:  # the tokens' statistics are then those of these very photos
            cfg.model.train_cfg.contrast = 0
        cfg.merge_from_dict(dict(settings.get('options', {})))
        steps = settings.steps
        boxed_views = sum(len(photo.views) for photo in photos if photo.boxes)
        counts = (
            steps.min,
            steps.per_photo * len(photos),
            steps.per_class * len(labels),
            min(steps.get('per_boxed', 0) * boxed_views, self.cfg.fit.max_steps_for_boxes),
        )
        cfg.train_cfg.max_iters, cfg.load_from = round(max(counts)), start and str(start)
        # Named by all that it depends on: a second try resumes it, and changed labels do not.
        cfg.work_dir = str(self.folder / f'{name}_{training_digest(cfg)}')
        cfg.default_hooks.progress = dict(type='ProgressHook', title=title)
        return cfg

    def trial(self, photos: Sequence[EncodedPhoto], held: set[str]) -> Config:
        shown = [replace(p, boxes=[], views=p.views[:1]) for p in photos if p.name not in held]
        return self._stage('trial', 'Learning tags', shown, self.start)

    def final(self, photos: Sequence[EncodedPhoto], trial: Path) -> Config:
        name = 'from_boxes' if any(photo.boxes for photo in photos) else 'from_tags'
        return self._stage(name if self.start else 'without_base', 'Learning boxes', photos, trial)
