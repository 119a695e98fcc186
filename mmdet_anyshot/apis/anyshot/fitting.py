"""``anyshot fit``."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.findings import class_findings, tag_scores
from mmdet_anyshot.apis.anyshot.fit_plan import FitPlan, held_back, recipe
from mmdet_anyshot.apis.anyshot.outputs import checked_output
from mmdet_anyshot.apis.anyshot.shrinking import detector_of_shrunk, shrink_photos
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.collection import Collection, LabelledPhoto, read_collection
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.engine.saved_model import DESCRIPTION, replacing_model, write_model
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.visualization.fit_report import ClassFindings, write_report


@dataclass(frozen=True)
class Fitted:
    """``notes`` says in words what was left out or left alone, and why."""

    model: Path
    report: Path
    classes: list[str]
    photos: int
    findings: list[ClassFindings]
    unlisted: list[str]
    problems: dict[str, str]
    notes: list[str]


@contextmanager
def _scratch_beside(out: Path) -> Iterator[Path]:
    """Stays if the fit is interrupted, so that the same command can carry on."""
    folder = out.with_name(f'.{out.name}.fitting')
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / 'lock', timeout=0):
            yield folder
    except Timeout as error:
        raise AnyShotError(f'Another fit is writing {out}. Wait, or use another name.') from error
    except AnyShotError:
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def _shown_classes(
    collection: Collection, photos: list[LabelledPhoto], notes: list[str]
) -> list[str]:
    """Drop from ``photos`` the classes that none of them shows, and return the others."""
    shown = np.flatnonzero(np.any([photo.tags == PRESENT for photo in photos], axis=0)).tolist()
    if not shown:
        cause = next(iter(collection.problems.values()), 'Tag at least one.')
        raise AnyShotError(f'No readable photo is tagged with a class. {cause}')
    classes = [collection.classes[label] for label in shown]
    if empty := [name for name in collection.classes if name not in classes]:
        notes.append(f'No photo shows {quoted(empty)}, so the model lacks that.')
        for photo in photos:
            photo.tags = photo.tags[shown]
            photo.boxes = [box._replace(label=shown.index(box.label)) for box in photo.boxes]
    return classes


def fit(
    images: str | Path,
    *,
    out: str | Path,
    tags: str | Path | None = None,
    boxes: str | Path | None = None,
    base: str | Path | None = 'base',
    seed: int = 0,
    overwrite: bool = False,
) -> Fitted:
    """Learn the classes of a folder of photos, and save the model and its report in ``out``.

    ``base`` is the shipped ``'base'``, a model to add the classes to, or ``'none'``.
    """
    folder = checked_output(out, folder=True, overwrite=overwrite)
    if folder.exists() and any(folder.iterdir()) and not (folder / DESCRIPTION).is_file():
        raise AnyShotError(f'{out} holds other things than a model. Use another name.')
    collection, alone = read_collection(images, tags, boxes), base in (None, 'none')
    if alone and not any(photo.boxes for photo in collection.photos):
        raise AnyShotError(
            'With --base none there is nothing to learn boxes from: no photo has one. Give '
            '--boxes, or leave --base out to use the shipped base.'
        )
    start = None if base is None or alone else Detector(base)
    cfg = recipe(start)
    notes: list[str] = []
    with _scratch_beside(folder) as scratch:
        photos = shrink_photos(collection, cfg, scratch / 'photos')
        plan = FitPlan.of(cfg, start, _shown_classes(collection, photos, notes), photos, scratch)
        held = held_back(photos, seed)
        trial = finish_stage(plan.trial(photos, held, seed))
        scores = tag_scores(detector_of_shrunk(trial), photos, plan.labels)
        detector = detector_of_shrunk(finish_stage(plan.final(photos, trial, seed)))
        findings = class_findings(plan, detector, photos, held, scores)
        if plan.kept:
            notes.append(f'The base has {quoted(plan.kept)} already, and keeps that unchanged.')
        if unlisted := collection.unlisted:
            notes.append(
                f'Left out, as no label lists them: {len(unlisted)} photos ({quoted(unlisted, 3)}).'
            )
        if skipped := collection.skipped_boxes:
            notes.append(
                f'Left out, as they have no area: {len(skipped)} boxes, such as {skipped[0]}.'
            )
        checked_output(out, folder=True, overwrite=overwrite)  # minutes have passed
        with replacing_model(folder) as new:
            write_model(
                new,
                replace(detector.description, reported=plan.reported),
                detector.model.state_dict(),
            )
            write_report(
                new / 'report.html',
                folder.name,
                len(photos),
                findings,
                [*notes, *collection.problems.values()],
            )
    return Fitted(
        folder,
        folder / 'report.html',
        plan.reported,
        len(photos),
        findings,
        unlisted,
        collection.problems,
        notes,
    )
