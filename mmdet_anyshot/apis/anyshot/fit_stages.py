"""The configs that ``anyshot fit`` trains."""

import math
import multiprocessing
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.fit_classes import FitClasses
from mmdet_anyshot.apis.anyshot.folds import boxed_labels
from mmdet_anyshot.apis.anyshot.scale import choose_scale
from mmdet_anyshot.apis.config import CONFIGS, copied, load_config, use_bfloat16_if_fast
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.collection import LabelledPhoto
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto, write_records
from mmdet_anyshot.engine.run_digest import training_digest
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.class_map.detector import ClassMapDetector


def fit_config(base: Detector | None, seed: int, effort: str, teacher: str | None) -> Config:
    """With the networks of ``base``."""
    cfg = load_config(CONFIGS / '_base_' / 'fit.py')
    if effort not in cfg.fit.efforts:
        raise AnyShotError(f'--effort is {effort!r}; use one of {quoted(cfg.fit.efforts)}.')
    cfg.fit.effort = cfg.fit.efforts[effort]
    # No workers start, so the caller's own choice can stay.
    cfg.env_cfg.mp_cfg.mp_start_method = multiprocessing.get_start_method()
    if base is not None:
        if not isinstance(base.model, ClassMapDetector):
            raise AnyShotError('The base must be a model of the class-map recipe, as fit makes.')
        cache = cfg.model.backbone.cache
        cfg.model = dict(base.description.model, train_cfg=cfg.model.train_cfg)
        cfg.model.backbone.cache, cfg.test_pipeline = cache, base.description.pipeline
        cfg.tiling = base.description.tiling
    cfg.randomness.seed, cfg.fit.min_tokens = seed, Description.of(cfg).tokens
    if teacher == 'none' or not (teacher or base):
        cfg.teacher = None
    elif teacher:
        cfg.teacher = dict(cfg.teacher or {}, type='OwlTeacher', model_name=teacher)
    return cfg


def set_scale(cfg: Config, photos: Sequence[LabelledPhoto]) -> None:
    """To what the boxes of ``photos`` need."""
    tokens, tiling = choose_scale(photos, cfg.fit.min_tokens, cfg.fit.scale)
    for step in (step for step in cfg.test_pipeline if 'tokens' in step):
        step.tokens = tokens
    cfg.tiling = tiling and asdict(tiling)


def stage_steps(
    cfg: Config, name: str, *, photos: int, classes: int, boxed_views: int, taught_views: int = 0
) -> int:
    steps = cfg.fit.stages[name].steps
    counts = (
        steps.min,
        steps.get('per_photo', 0) * photos,
        steps.get('per_class', 0) * classes,
        min(steps.get('per_boxed', 0) * boxed_views, steps.get('max_for_boxes', 0)),
        steps.get('per_taught', 0) * taught_views,
    )
    return math.ceil(max(counts) * cfg.fit.effort)


@dataclass(frozen=True)
class FitStages:
    """Each works in ``folder``. ``start`` is the base's weights, with rows for the new classes."""

    cfg: Config
    folder: Path
    classes: FitClasses
    partly_boxed: list[int]
    start: Path | None
    boxed: set[str]  # the photos in which a person gave boxes

    def _taught(self, photos: Sequence[EncodedPhoto]) -> list[EncodedPhoto]:
        return [photo for photo in photos if photo.boxes and photo.name not in self.boxed]

    def _stage(
        self,
        name: str,
        title: str,
        photos: Sequence[EncodedPhoto],
        start: Path | None,
        **model: Any,
    ) -> Config:
        cfg, settings, labels = copied(self.cfg), self.cfg.fit.stages[name], self.classes.labels
        records = self.folder / f'{title}.json'
        write_records(records, photos, labels, self.partly_boxed)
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
            outlined=sorted({labels[b.label] for p in photos for b in p.boxes if b.outlines}),
            **model,
        )
        if not self.start:  # the tokens' statistics are then those of these very photos
            cfg.model.train_cfg.contrast = 0
        if taught := self._taught(photos):
            cfg.model.train_cfg.ignored_are_objects = False
        cfg.merge_from_dict(dict(settings.get('options', {})))
        cfg.train_cfg.max_iters = stage_steps(
            cfg,
            name,
            photos=len(photos),
            classes=len(labels),
            boxed_views=sum(len(photo.views) for photo in photos if photo.name in self.boxed),
            taught_views=sum(len(photo.views) for photo in taught),
        )
        cfg.load_from = start and str(start)
        if settings.get('mixed_precision'):
            use_bfloat16_if_fast(cfg)
        # Named by all that it depends on: a second try resumes it, and changed labels do not.
        cfg.work_dir = str(self.folder / f'{name}_{training_digest(cfg)}')
        cfg.default_hooks.progress = dict(type='ProgressHook', title=title)
        return cfg

    def _with_base(self, name: str) -> str:
        return name if self.start else 'without_base'

    def trials(self, photos: Sequence[EncodedPhoto], held: Sequence[set[str]]) -> list[Config]:
        """One for each set of photos that is ``held`` back."""
        seen = [[photo for photo in photos if photo.name not in own] for own in held]
        if len(held) > 1 or self._taught(photos):
            return [
                self._stage(self._with_base('fold'), f'Trial {number}', own, self.start)
                for number, own in enumerate(seen, start=1)
            ]
        tagged = [replace(photo, boxes=[], views=photo.views[:1], zooms=[]) for photo in seen[0]]
        return [self._stage('trial', 'Learning tags', tagged, self.start)]

    def final(self, photos: Sequence[EncodedPhoto], trial: Path) -> Config:
        name = 'from_boxes' if any(photo.boxes for photo in photos) else 'from_tags'
        return self._stage(self._with_base(name), 'Learning boxes', photos, trial)

    def crops(self, photos: Sequence[EncodedPhoto], final: Path) -> Config | None:
        """The second stage, if there is one and there are boxes to teach it."""
        boxed = list(filter(boxed_labels, photos))
        if not (boxed and self.cfg.model.get('second_stage')):
            return None
        return self._stage('crops', 'Learning edges', boxed, final)

    def classifier(
        self, title: str, photos: Sequence[EncodedPhoto], columns: Sequence[int], start: Path
    ) -> Config:
        new = dict(type='CropClassifier', labels=[self.classes.labels[c] for c in columns])
        earlier = self.cfg.model.get('classifiers', [])
        return self._stage('classifier', title, photos, start, classifiers=[*earlier, new])
