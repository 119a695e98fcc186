"""From encoded photos to a trained, checked and calibrated model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mmengine.config import Config

from mmdet_anyshot.apis.anyshot.completeness import Boxed, fully_boxed
from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE, Detector
from mmdet_anyshot.apis.anyshot.findings import class_findings
from mmdet_anyshot.apis.anyshot.fit_classes import FitClasses, shown_columns, with_columns
from mmdet_anyshot.apis.anyshot.fit_stages import FitStages
from mmdet_anyshot.apis.anyshot.folds import boxed_labels, held_back
from mmdet_anyshot.apis.anyshot.validation import Trial, held_out_matches, training_matches
from mmdet_anyshot.apis.anyshot.verdicts import best_thresholds, pass_verdicts
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.saved_model import write_weights
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.visualization.fit_report import ClassFindings

_LOW_SCORE = 0.02  # below it, detections add next to nothing to AP


@dataclass(frozen=True)
class Photos:
    """The same photos with what a person has ``given``, and with a teacher's labels beside that."""

    given: list[EncodedPhoto]
    taught: list[EncodedPhoto]

    @property
    def taught_columns(self) -> set[int]:
        pairs = zip(self.given, self.taught, strict=True)
        return {box.label for given, taught in pairs for box in taught.boxes[len(given.boxes) :]}


def _uncalibrated(cfg: Config, classes: FitClasses) -> None:
    """The classes that learn lose their thresholds, and all others keep theirs."""
    known = cfg.model.test_cfg.get('thresholds', [])
    cfg.model.test_cfg.thresholds = [
        known[label] if label < len(known) and label not in classes.labels else MIN_SCORE
        for label in range(len(classes.split.classes))
    ]


def _trained(
    stages: FitStages, photos: Photos, held: Sequence[set[str]]
) -> tuple[Detector, list[Trial]]:
    checkpoints = list(map(finish_stage, stages.trials(photos.taught, held)))
    last = finish_stage(stages.final(photos.taught, checkpoints[-1]))
    if crops := stages.crops(photos.given, last):
        last = finish_stage(crops)
    trials = (Detector(path, _LOW_SCORE) for path in checkpoints)
    return Detector(last, _LOW_SCORE), list(zip(trials, held, strict=True))


def _calibrate(detector: Detector, labels: Sequence[int], thresholds: dict[int, float]) -> None:
    own = detector.model.test_cfg.thresholds
    for column, threshold in thresholds.items():
        own[labels[column]] = threshold
    detector.description.model['test_cfg']['thresholds'] = list(own)
    detector.min_score = MIN_SCORE


def learn(
    collection: Collection,
    photos: Photos,
    encoder: Encoder,
    cfg: Config,
    base: Detector | None,
    boxed: Boxed | None,
    scratch: Path,
) -> tuple[Detector, list[ClassFindings]]:
    """The fitted model, and what there is to say of each class. It adds to the ``notes``."""
    columns, notes = shown_columns(collection, photos.taught), collection.notes
    photos = Photos(with_columns(photos.given, columns), with_columns(photos.taught, columns))
    given, names = photos.given, [collection.classes[column] for column in columns]
    classes = FitClasses.added_to(base, names) if base else FitClasses.alone(names, photos.taught)
    if again := [classes.split.classes[label] for label in classes.earlier]:
        notes.append(f'The base has {quoted(again)} already, and went on learning that.')
    if taught := photos.taught_columns:
        helped = quoted(names[column] for column in sorted(taught))
        notes.append(f'Also learned from model-labelled boxes, found by the name: {helped}.')
    counts = [sum(column in boxed_labels(p) for p in given) for column in range(len(names))]
    full = fully_boxed(
        given, names, encoder, said=boxed, max_ratio=cfg.fit.max_unboxed, notes=notes
    )
    is_partial = [c not in full and (n > 0 or c not in taught) for c, n in enumerate(counts)]
    partly_boxed = [label for label, is_so in zip(classes.labels, is_partial, strict=True) if is_so]
    if start := scratch / 'start.safetensors' if base else None:
        write_weights(start, base.model.state_with_more_classes(classes.split))  # type: ignore[union-attr]
    _uncalibrated(cfg, classes)
    stages = FitStages(
        cfg, scratch, classes, partly_boxed, start, {p.name for p in given if p.boxes}
    )
    fitted, trials = _trained(stages, photos, held_back(given, encoder, cfg))
    fitted.description.reported = classes.reported

    # Our guess that some objects lack a box may be wrong. If it is right, the estimate is too low.
    matches = held_out_matches(trials, given, classes.labels, partly_boxed * (boxed == 'some'))
    seen = training_matches(fitted, photos.taught, classes.labels, partly_boxed)
    _calibrate(fitted, classes.labels, best_thresholds(seen, matches, cfg.fit.verdict))
    tags = np.stack([photo.tags for photo in given])
    findings = class_findings(fitted, classes.labels, photos.taught, trials, tags)
    for column in taught:
        findings[column].taught = True
    for column, found in enumerate(findings):
        found.boxes = sum(box.label == column for photo in given for box in photo.boxes)
    pass_verdicts(findings, matches, tags, counts, is_partial, cfg.fit.verdict)
    return fitted, findings
