"""``anyshot fit``."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from mmdet_anyshot.apis.anyshot.completeness import Boxed
from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.encoding import encode_photos
from mmdet_anyshot.apis.anyshot.fit_stages import fit_config, set_scale
from mmdet_anyshot.apis.anyshot.fit_time import expected_time
from mmdet_anyshot.apis.anyshot.learning import Photos, learn
from mmdet_anyshot.apis.anyshot.outputs import checked_model_folder
from mmdet_anyshot.apis.anyshot.pseudo_labels import with_pseudo_labels
from mmdet_anyshot.apis.anyshot.ranks import joined_ranks
from mmdet_anyshot.apis.anyshot.scratch import scratch_beside
from mmdet_anyshot.apis.anyshot.teaching import Advice, consult_teacher
from mmdet_anyshot.classes.names import name_key, named_classes
from mmdet_anyshot.collection.box_files import Unlabelled
from mmdet_anyshot.collection.collection import Collection, read_collection
from mmdet_anyshot.compat.device import running_on
from mmdet_anyshot.engine.progress import announce
from mmdet_anyshot.engine.saved_model import locate, replacing_model, write_model
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.visualization.fit_report import ClassFindings, write_report

_REPORT = 'report.html'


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
    rank: int = 0  # under a launcher; all but the first only encode, and return nothing else


def _planned(
    collection: Collection, cfg: Config, base: Detector | None, named: Mapping[str, str]
) -> tuple[Collection, dict, Advice | None]:
    """Choose the scale and ask the teacher. It returns all that they changed, for other ranks."""
    if may_rescale := not (base and base.description.reported):  # an earlier fit keeps its scale
        set_scale(cfg, collection.photos)
    if not cfg.teacher and not base and not any(photo.boxes for photo in collection.photos):
        raise AnyShotError(
            'With --base none there is nothing to learn boxes from: no photo has one. Give '
            '--boxes or --teacher, or leave --base out to use the shipped base.'
        )
    descriptions = {name_key(name): words for name, words in named.items()}
    advice = consult_teacher(collection, cfg, descriptions, may_rescale)
    return collection, dict(test_pipeline=cfg.test_pipeline, tiling=cfg.tiling), advice


def fit(
    images: str | Path,
    *,
    out: str | Path,
    tags: str | Path | None = None,
    boxes: str | Path | None = None,
    classes: str | Sequence[str] = (),
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    boxed: Boxed | None = None,
    base: str | Path | None = 'base',
    teacher: str | None = None,
    effort: str = 'normal',
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
) -> Fitted:
    """Learn the classes of a folder of photos, and save the model and its report in ``out``.

    ``base`` is the shipped ``'base'``, a model to add the classes to, or ``'none'``.
    ``classes`` are names, each perhaps as ``'name: description'``; they need no labels.
    ``teacher`` is the model that finds them by name, if not the usual one, or ``'none'``.
    """
    if boxed not in (None, 'all', 'some'):
        raise AnyShotError(f"boxed is {boxed!r}; use 'all' or 'some'.")
    base = None if base == 'none' else base
    inputs = [images, tags, boxes, base and locate(base)[0]]
    named = named_classes(classes)
    reading: dict = dict(checked=checked, unlabelled=unlabelled, classes=list(named))
    with running_on(device), ExitStack() as stack:
        # The ranks part before the training, which MMEngine would otherwise distribute.
        with joined_ranks(repr([*inputs, out])) as ranks:
            folder = ranks.from_first(
                lambda: checked_model_folder(out, overwrite=overwrite, inputs=inputs)
            )
            collection = ranks.from_first(partial(read_collection, images, tags, boxes, **reading))
            scratch = ranks.from_first(lambda: stack.enter_context(scratch_beside(folder)))
            start = Detector(base) if base else None
            cfg = fit_config(start, seed, effort, teacher)
            init_default_scope('mmdet')
            plan = partial(_planned, collection, cfg, start, named)
            collection, scale, advice = ranks.from_first(plan)
            cfg.update(scale)
            encoder = MODELS.build(cfg.model.backbone).to(get_device()).encoder
            taught = {photo.name for photo in advice.photos} if advice else set()
            if not ranks.rank:
                announce(expected_time(collection, taught, cfg))
            pictures = scratch / 'pictures'
            given = encode_photos(collection, encoder, cfg, pictures, ranks, taught)
        if ranks.rank:
            return Fitted(folder, folder / _REPORT, [], 0, [], [], {}, [], ranks.rank)
        labelled = with_pseudo_labels(given, advice, encoder, cfg.fit.teaching) if advice else given
        photos, count = Photos(given, labelled), len(given)
        fitted, findings = learn(collection, photos, encoder, cfg, start, boxed, scratch)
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
