"""From encoded photos to a trained, checked and calibrated model."""

from collections.abc import Container, Sequence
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
from mmdet_anyshot.apis.anyshot.lookalikes import confused_columns, examples
from mmdet_anyshot.apis.anyshot.validation import (
    Checked,
    Trial,
    held_out,
    held_out_matches,
    training_matches,
)
from mmdet_anyshot.apis.anyshot.verdicts import best_thresholds, pass_verdicts
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.progress import announce
from mmdet_anyshot.engine.saved_model import write_weights
from mmdet_anyshot.evaluation.matches import Matches
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.models.class_map.calibration import calibrated
from mmdet_anyshot.models.class_map.crop_classifier import RETIRED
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


def _start_afresh(cfg: Config, labels: Sequence[int]) -> None:
    """The classes that learn lose their thresholds and classifiers, and all others keep theirs."""
    known = cfg.model.test_cfg.get('thresholds', {})
    cfg.model.test_cfg.thresholds = {k: v for k, v in known.items() if int(k) not in labels}
    for classifier in cfg.model.get('classifiers', ()):
        classifier.labels = [RETIRED if label in labels else label for label in classifier.labels]


def _mean_ap50(matches: dict[int, Matches]) -> float:
    return float(np.mean([own.ap50() for own in matches.values()] or [0]))


def _trained(
    stages: FitStages, photos: Photos, held: Sequence[set[str]], unscored: Sequence[int]
) -> tuple[Detector, list[Trial], dict[int, Matches]]:
    """The model, its trials, and their matches. Only complete photos count for ``unscored``."""
    labels, settings = stages.classes.labels, stages.cfg.fit.lookalikes

    def tried(checkpoints: list[Path]) -> tuple[list[Trial], Checked, dict[int, Matches]]:
        trials = list(zip((Detector(path, _LOW_SCORE) for path in checkpoints), held, strict=True))
        checked = held_out(trials, photos.given)
        return trials, checked, held_out_matches(checked, held, photos.given, labels, unscored)

    checkpoints = list(map(finish_stage, stages.trials(photos.taught, held)))
    last = finish_stage(stages.final(photos.taught, checkpoints[-1]))
    if crops := stages.crops(photos.given, last):
        last = finish_stage(crops)
    trials, checked, matches = tried(checkpoints)
    columns = [c for c in confused_columns(checked, labels, settings.min_confused) if c in matches]
    if len(columns) > 1:
        announce('Some classes look alike. Learning their details takes a few minutes more.')
        boxed = examples(Detector(last, _LOW_SCORE), photos.given, labels, columns, settings)

        def with_classifier(title: str, start: Path, unseen: Container[str] = ()) -> Path:
            seen = [photo for photo in boxed if photo.name not in unseen]
            return finish_stage(stages.classifier(title, seen, columns, start))

        titles = [f'Trial {number + 1} of details' for number in range(len(held))]
        again = list(map(with_classifier, titles, checkpoints, held, strict=True))
        closer, _, their_matches = tried(again)
        if _mean_ap50(their_matches) >= _mean_ap50(matches) + settings.min_gain:
            last, trials, matches = with_classifier('Learning details', last), closer, their_matches
    return Detector(last, _LOW_SCORE), trials, matches


def _calibrate(detector: Detector, labels: Sequence[int], thresholds: dict[int, float]) -> None:
    """``thresholds`` go by column, and are scores as the detector reports them until now."""
    settings, before = detector.model.test_cfg, detector.model.thresholds
    for column, threshold in thresholds.items():
        raw = calibrated(threshold, 1 - before[labels[column]])
        settings.thresholds[str(labels[column])] = round(raw, 3)
    detector.description.model['test_cfg']['thresholds'] = dict(settings.thresholds)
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
    _start_afresh(cfg, classes.labels)
    stages = FitStages(
        cfg, scratch, classes, partly_boxed, start, {p.name for p in given if p.boxes}
    )
    # Our guess that some objects lack a box may be wrong. If it is right, the estimate is too low.
    unscored = partly_boxed * (boxed == 'some')
    fitted, trials, matches = _trained(stages, photos, held_back(given, encoder, cfg), unscored)
    fitted.description.reported = classes.reported

    unchecked = [column for column in range(len(names)) if column not in matches]
    seen = training_matches(fitted, photos.taught, classes.labels, partly_boxed, unchecked)
    _calibrate(fitted, classes.labels, best_thresholds(seen, matches, cfg.fit.verdict))
    tags = np.stack([photo.tags for photo in given])
    findings = class_findings(fitted, classes.labels, photos.taught, trials, tags)
    for column in taught:
        findings[column].taught = True
    for column, found in enumerate(findings):
        found.boxes = sum(box.label == column for photo in given for box in photo.boxes)
    pass_verdicts(findings, matches, tags, counts, is_partial, cfg.fit.verdict)
    return fitted, findings
