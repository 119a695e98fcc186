"""``anyshot fit``."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mmdet.registry import MODELS
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from mmdet_anyshot.apis.anyshot.completeness import unboxed_ratio
from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.encoding import encode_photos
from mmdet_anyshot.apis.anyshot.findings import class_findings, tag_scores
from mmdet_anyshot.apis.anyshot.fit_classes import FitClasses, shown_classes
from mmdet_anyshot.apis.anyshot.fit_stages import FitStages, fit_config, held_back
from mmdet_anyshot.apis.anyshot.outputs import checked_output
from mmdet_anyshot.apis.anyshot.scale import choose_scale
from mmdet_anyshot.apis.anyshot.scratch import scratch_beside
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.engine.saved_model import (
    DESCRIPTION,
    Description,
    replacing_model,
    write_model,
    write_weights,
)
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


def fit(
    images: str | Path,
    *,
    out: str | Path,
    tags: str | Path | None = None,
    boxes: str | Path | None = None,
    base: str | Path | None = 'base',
    seed: int = 0,
    overwrite: bool = False,
    device: str | None = None,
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
    cfg = fit_config(start)
    cfg.randomness.seed = seed
    if not (start and start.description.reported):  # earlier classes need their own scale
        (resize,) = (step for step in cfg.test_pipeline if 'tokens' in step)
        resize.tokens, tiling = choose_scale(collection.photos, resize.tokens, cfg.fit.scale)
        cfg.tiling = tiling and asdict(tiling)
    init_default_scope('mmdet')
    encoder = MODELS.build(cfg.model.backbone).to(get_device()).encoder
    notes: list[str] = []
    with scratch_beside(folder) as scratch:
        photos = encode_photos(collection, encoder, Description.of(cfg), scratch / 'thumbnails')
        names = shown_classes(collection, photos, notes)
        classes = FitClasses.added_to(start, names) if start else FitClasses.alone(names, photos)
        weights = None
        if start:
            weights = scratch / 'start.safetensors'
            write_weights(weights, start.model.state_with_more_classes(classes.split))
        boxed = {box.label for photo in photos for box in photo.boxes if not box.ignored}
        ratios = {label: unboxed_ratio(photos, label, encoder) for label in boxed}
        print('RATIOS', ratios, cfg.test_pipeline, cfg.tiling)
        partly = [
            own
            for label, own in enumerate(classes.labels)
            if ratios.get(label, 9) > cfg.fit.max_unboxed
        ]
        stages, held = FitStages(cfg, scratch, classes, partly, weights), held_back(photos, cfg)
        trial = finish_stage(stages.trial(photos, held))
        scores = tag_scores(Detector(trial), photos, classes.labels)
        detector = Detector(finish_stage(stages.final(photos, trial)))
        findings = class_findings(detector, classes.labels, photos, held, scores)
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
                replace(detector.description, reported=classes.reported),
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
        classes.reported,
        len(photos),
        findings,
        unlisted,
        collection.problems,
        notes,
    )
