"""From a base and a collection to the configs of ``anyshot fit``."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from mmengine.config import Config

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.config import CONFIGS, copied, load_config
from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names
from mmdet_anyshot.collection.collection import LabelledPhoto
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.datasets.collection_dataset import write_records
from mmdet_anyshot.engine.run_record import training_digest
from mmdet_anyshot.engine.saved_model import write_weights
from mmdet_anyshot.errors import AnyShotError

_HELD_BACK = 0.2
_LEAST_KEPT = 4  # photos of a class that the trial keeps, whatever is held back
_LEAST_FOR_WHOLE = 20  # boxed photos, before a class's boxes are taken to be all of its objects


def recipe(base: Detector | None) -> Config:
    """The fit config, with the networks and the photo size of ``base``."""
    cfg = load_config(CONFIGS / '_base_' / 'fit.py')
    if base is not None:
        if not base.has_class_maps:
            raise AnyShotError('The base must be a model of the class-map recipe, as fit makes.')
        cache = cfg.model.backbone.cache
        cfg.model, cfg.test_pipeline = base.description.model, base.description.pipeline
        cfg.model.backbone.cache = cache
    return cfg


def held_back(photos: Sequence[LabelledPhoto], seed: int) -> set[str]:
    """A fifth of the photos, but none that a rare class cannot spare."""
    counts = sum((photo.tags == PRESENT).astype(int) for photo in photos)
    held: set[str] = set()
    for photo in random.Random(seed).sample(photos, len(photos)):
        left = counts - (photo.tags == PRESENT)
        if (
            len(held) + 1 <= _HELD_BACK * len(photos)
            and (left[photo.tags == PRESENT] >= _LEAST_KEPT).all()
        ):
            counts = left
            held.add(photo.name)
    return held


@dataclass
class FitPlan:
    """Which class has which label, and which labels train.

    Attributes:
        labels: The model's label for each class of the collection.
        reported: The classes that the result detects.
        kept: Classes of the collection that an earlier fit made, and that stay as they are.
    """

    cfg: Config
    folder: Path
    split: ClassSplit
    labels: list[int]
    reported: list[str]
    kept: list[str]
    start: Path | None

    @classmethod
    def of(
        cls,
        cfg: Config,
        base: Detector | None,
        classes: Sequence[str],
        photos: Sequence[LabelledPhoto],
        folder: Path,
    ) -> FitPlan:
        if base is None:
            boxed = {box.label for photo in photos for box in photo.boxes}
            novel = tuple(name for label, name in enumerate(classes) if label not in boxed)
            labels = list(range(len(classes)))
            return cls(
                cfg, folder, ClassSplit(tuple(classes), novel), labels, list(classes), [], None
            )
        known, earlier = base.model.split, base.description.reported or []
        names, labels = list(known.classes), []
        for name, places in zip(classes, find_names(classes, known.classes), strict=True):
            labels.append(places[0] if places else len(names))
            if not places:
                names.append(name)
            elif names[places[0]] not in earlier:
                names[places[0]] = name  # the user's spelling
        base_labels = set(known.base_labels)
        split = ClassSplit(
            tuple(names), tuple(n for i, n in enumerate(names) if i not in base_labels)
        )
        kept = [names[label] for label in labels if names[label] in earlier]
        if len(kept) == len(classes):
            raise AnyShotError(
                'The base has all these classes already, and a fit never changes them. To learn '
                'them afresh, leave --base out.'
            )
        start = folder / 'start.safetensors'
        write_weights(start, base.model.state_with_more_classes(split))
        reported = list(dict.fromkeys([*earlier, *(names[label] for label in labels)]))
        return cls(cfg, folder, split, labels, reported, kept, start)

    def _partly_boxed(self, photos: Sequence[LabelledPhoto]) -> list[int]:
        """Who boxes a class in only some of its photos seldom boxes every object in those."""
        boxed = np.zeros(len(self.labels), int)
        for photo in photos:
            boxed[list({box.label for box in photo.boxes})] += 1
        tagged = np.sum([photo.tags == PRESENT for photo in photos], axis=0)
        whole = (boxed == tagged) | (boxed >= _LEAST_FOR_WHOLE)
        return [label for label, is_whole in zip(self.labels, whole, strict=True) if not is_whole]

    def _stage(
        self, name: str, title: str, photos: Sequence[LabelledPhoto], start: Path | None, seed: int
    ) -> Config:
        cfg, settings = copied(self.cfg), self.cfg.fit.stages[name]
        write_records(records := self.folder / f'{name}.json', photos, self.labels)
        split = self.split.to_dict()
        learning = [label for label in self.labels if self.split.classes[label] not in self.kept]
        boxed = {self.labels[box.label] for photo in photos for box in photo.boxes}
        cfg.train_dataloader.dataset.update(split=split, dataset=dict(ann_file=str(records)))
        cfg.model.update(
            split=split,
            stage='finetune' if self.start else 'base',
            learning=learning,
            boxed=sorted(boxed.intersection(learning)),
            partly_boxed=self._partly_boxed(photos),
            train_cfg={**cfg.fit.train_cfg, **settings.get('train_cfg', {})},
        )
        if not self.start:  # the tokens' statistics are then those of these very photos
            cfg.model.train_cfg.contrast = 0
        steps = settings.steps
        counts = (steps.least, steps.per_photo * len(photos), steps.per_class * len(self.labels))
        cfg.train_cfg.max_iters, cfg.randomness.seed = round(max(counts)), seed
        cfg.load_from = start and str(start)
        # Named by all that it depends on: a second try resumes it, and changed labels do not.
        cfg.work_dir = str(self.folder / f'{name}_{training_digest(cfg)}')
        cfg.default_hooks.progress = dict(type='ProgressHook', title=title)
        return cfg

    def trial(self, photos: Sequence[LabelledPhoto], held: set[str], seed: int) -> Config:
        shown = [replace(photo, boxes=[]) for photo in photos if photo.name not in held]
        return self._stage('trial', 'Learning tags', shown, self.start, seed)

    def final(self, photos: Sequence[LabelledPhoto], trial: Path, seed: int) -> Config:
        name = 'from_boxes' if any(photo.boxes for photo in photos) else 'from_tags'
        return self._stage(
            name if self.start else 'without_base', 'Learning boxes', photos, trial, seed
        )
