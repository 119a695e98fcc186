"""``anyshot fit``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from mmdet_anyshot.apis.anyshot.completeness import Boxed, fully_boxed
from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.encoding import encode_photos
from mmdet_anyshot.apis.anyshot.findings import class_findings
from mmdet_anyshot.apis.anyshot.fit_classes import FitClasses, shown_classes
from mmdet_anyshot.apis.anyshot.fit_stages import FitStages, fit_config, set_scale
from mmdet_anyshot.apis.anyshot.folds import boxed_labels, held_back
from mmdet_anyshot.apis.anyshot.outputs import checked_model_folder
from mmdet_anyshot.apis.anyshot.scratch import scratch_beside
from mmdet_anyshot.apis.anyshot.validation import held_out_matches
from mmdet_anyshot.apis.anyshot.verdicts import best_thresholds, pass_verdicts
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.box_files import Unlabelled
from mmdet_anyshot.collection.collection import Collection, read_collection
from mmdet_anyshot.compat.device import running_on
from mmdet_anyshot.engine.saved_model import (
    Description,
    locate,
    replacing_model,
    write_model,
    write_weights,
)
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.visualization.fit_report import ClassFindings, write_report

_REPORT = 'report.html'
_LOW_SCORE = 0.02  # below it, detections add next to nothing to AP


@dataclass(frozen=True)
class Fitted:
    """``notes`` says in words what was left out or assumed, and why."""

    model: Path
    report: Path
    classes: list[str]
    photos: int
    findings: list[ClassFindings]
    unlisted: list[str]
    problems: dict[str, str]
    notes: list[str]


def _learn(
    collection: Collection, cfg: Config, base: Detector | None, boxed: Boxed | None, scratch: Path
) -> tuple[Detector, list[ClassFindings], int]:
    """The fitted model, what it says of the photos, and their number. It adds to the ``notes``."""
    init_default_scope('mmdet')
    encoder, notes = MODELS.build(cfg.model.backbone).to(get_device()).encoder, collection.notes
    if not (base and base.description.reported):  # an earlier fit's classes need their own scale
        set_scale(cfg, collection.photos)
    photos = encode_photos(collection, encoder, Description.of(cfg), scratch / 'pictures')
    names = shown_classes(collection, photos, notes)
    classes = FitClasses.added_to(base, names) if base else FitClasses.alone(names, photos)
    if again := [classes.split.classes[label] for label in classes.earlier]:
        notes.append(f'The base has {quoted(again)} already, and went on learning that.')
    full = fully_boxed(
        photos, names, encoder, said=boxed, max_ratio=cfg.fit.max_unboxed, notes=notes
    )
    partly_boxed = [label for index, label in enumerate(classes.labels) if index not in full]
    start = None
    if base:
        start = scratch / 'start.safetensors'
        write_weights(start, base.model.state_with_more_classes(classes.split))
    stages = FitStages(cfg, scratch, classes, partly_boxed, start)
    held = held_back(photos, encoder, cfg)
    checkpoints = list(map(finish_stage, stages.trials(photos, held)))
    trials = [(Detector(path, _LOW_SCORE), own) for path, own in zip(checkpoints, held, strict=True)]
    last = finish_stage(stages.final(photos, checkpoints[-1]))
    if crops := stages.crops(photos, last):
        last = finish_stage(crops)
    fitted = Detector(last)
    fitted.description.reported = classes.reported
    matches = held_out_matches(trials, photos, classes.labels, partly_boxed)
    thresholds = best_thresholds(matches, cfg.fit.verdict)
    tags = np.stack([photo.tags for photo in photos])
    findings = class_findings(fitted, classes.labels, photos, trials, tags)
    counts = [sum(c in boxed_labels(photo) for photo in photos) for c in range(len(names))]
    partly = [label in partly_boxed for label in classes.labels]
    pass_verdicts(findings, matches, tags, counts, partly, cfg.fit.verdict)
    return fitted, findings, len(photos)


def fit(
    images: str | Path,
    *,
    out: str | Path,
    tags: str | Path | None = None,
    boxes: str | Path | None = None,
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    boxed: Boxed | None = None,
    base: str | Path | None = 'base',
    effort: str = 'normal',
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
) -> Fitted:
    """Learn the classes of a folder of photos, and save the model and its report in ``out``.

    ``base`` is the shipped ``'base'``, a model to add the classes to, or ``'none'``.
    """
    if boxed not in (None, 'all', 'some'):
        raise AnyShotError(f"boxed is {boxed!r}; use 'all' or 'some'.")
    base = None if base == 'none' else base
    inputs = [images, tags, boxes, base and locate(base)[0]]
    folder = checked_model_folder(out, overwrite=overwrite, inputs=inputs)
    collection = read_collection(images, tags, boxes, checked=checked, unlabelled=unlabelled)
    if not base and not any(photo.boxes for photo in collection.photos):
        raise AnyShotError(
            'With --base none there is nothing to learn boxes from: no photo has one. Give '
            '--boxes, or leave --base out to use the shipped base.'
        )
    with running_on(device), scratch_beside(folder) as scratch:
        start = Detector(base) if base else None
        cfg = fit_config(start, seed, effort)
        fitted, findings, count = _learn(collection, cfg, start, boxed, scratch)
        checked_model_folder(out, overwrite=overwrite, inputs=inputs)  # minutes have passed
        with replacing_model(folder) as new:
            write_model(new, fitted.description, fitted.model.state_dict())
            remarks = [*collection.notes, *collection.problems.values()]
            write_report(new / _REPORT, folder.name, count, findings, remarks)
    return Fitted(
        folder,
        folder / _REPORT,
        list(fitted.description.reported or ()),
        count,
        findings,
        collection.unlisted,
        collection.problems,
        collection.notes,
    )
