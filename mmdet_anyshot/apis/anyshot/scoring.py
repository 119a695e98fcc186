"""``anyshot evaluate``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as run_lengths

from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE, Detector, Precision
from mmdet_anyshot.apis.anyshot.outputs import WholeFile
from mmdet_anyshot.apis.anyshot.parallel import map_photos
from mmdet_anyshot.classes.names import find_names, quoted
from mmdet_anyshot.collection.box_files import Unlabelled, read_boxes
from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.collection.frames import find_footage
from mmdet_anyshot.collection.labels import Box, Labels
from mmdet_anyshot.collection.outlines import NO_MASK
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.coco_figures import coco_figures, coco_index
from mmdet_anyshot.evaluation.mistakes import TrueBox
from mmdet_anyshot.evaluation.voc_metric import voc07_curves
from mmdet_anyshot.features.views import Size
from mmdet_anyshot.visualization.score_report import ScoredPhoto, write_score_report

_COCO_FIGURES = ('AP', 'AP75', 'AP_s', 'AP_m', 'AP_l')
_MIN_MASK_SCORE = 0.03  # lower ones are many, cost a mask each and add next to no AP


@dataclass(frozen=True)
class ClassScore:
    """In percent. Precision and recall are those of the detections from ``min_score`` up."""

    boxes: int
    ap50: float
    precision: float
    recall: float


@dataclass(frozen=True)
class Scores:
    """``classes`` holds those of the model's that have boxes; ``unscored`` names all others.

    ``coco`` holds COCO's AP, AP75, AP_s, AP_m and AP_l in percent, but for sizes that no box has.
    ``masks`` holds the same for outlines, over the photos in which every object has one.
    """

    classes: dict[str, ClassScore]
    unscored: list[str]
    photos: int
    unlisted: list[str]
    problems: dict[str, str]
    notes: list[str]
    coco: dict[str, float]
    masks: dict[str, float]

    @property
    def ap50(self) -> float:
        return float(np.mean([score.ap50 for score in self.classes.values()]))


def _truth(boxes: list[Box], relabel: dict[int, int]) -> dict[str, np.ndarray]:
    truth: dict[str, np.ndarray] = {}
    for suffix, ignored in (('', False), ('_ignore', True)):
        own = [box for box in boxes if box.label in relabel and box.ignored == ignored]
        truth[f'bboxes{suffix}'] = np.array([b.corners for b in own], np.float32).reshape(-1, 4)
        truth[f'labels{suffix}'] = np.array([relabel[box.label] for box in own], int)
    return truth


def _class_score(curve: dict, min_score: float) -> ClassScore:
    confident = int((curve['scores'] >= min_score).sum())
    at = (curve[key][confident - 1] if confident else 0 for key in ('precision', 'recall'))
    return ClassScore(int(curve['num_gts']), *(100 * float(v) for v in (curve['ap'], *at)))


def _curves(
    classes: Sequence[str],
    photos: Iterable[PhotoDetections],
    labels: Labels,
    relabel: dict[int, int],
) -> dict[str, dict]:
    """``voc07_curves`` by name, with the ``scores`` of the detections."""
    detections, truths = [], []
    for photo in photos:
        rows: dict[str, list] = {name: [] for name in classes}
        for item in photo.detections:
            rows[item.name].append([*item.box, item.score])
        detections.append([np.array(found, np.float32).reshape(-1, 5) for found in rows.values()])
        truths.append(_truth(labels.boxes[photo.photo], relabel))
    if not truths:
        raise AnyShotError(f'No photo could be read. {next(iter(labels.problems.values()))}')
    return {
        classes[label]: dict(curve, scores=np.concatenate([own[label][:, 4] for own in detections]))
        for label, curve in enumerate(voc07_curves(detections, truths))
    }


def _at(curves: dict[str, dict], min_score: float) -> dict[str, ClassScore]:
    return {name: _class_score(c, min_score) for name, c in curves.items() if c['num_gts']}


def class_scores(
    classes: Sequence[str],
    photos: Iterable[PhotoDetections],
    labels: Labels,
    relabel: dict[int, int],
) -> dict[str, ClassScore]:
    """The classes with true boxes. ``relabel`` takes their labels to those of ``classes``."""
    return _at(_curves(classes, photos, labels, relabel), MIN_SCORE)


def _coco_object(
    corners: Sequence[float], outlines: Sequence, photo: PhotoDetections, kind: str
) -> dict:
    if kind == 'segm':
        polygons = [list(outline) for outline in outlines] or NO_MASK
        mask = run_lengths.merge(run_lengths.frPyObjects(polygons, photo.height, photo.width))
        return dict(segmentation=mask, area=run_lengths.area(mask))
    left, top, right, bottom = corners
    return dict(bbox=[left, top, right - left, bottom - top], area=(right - left) * (bottom - top))


def coco_scores(
    classes: Sequence[str],
    photos: Sequence[PhotoDetections],
    labels: Labels,
    relabel: dict[int, int],
    kind: str = 'bbox',
) -> dict[str, float]:
    """Means over the classes, with no cap on a photo's detections."""
    truth: list[dict] = []
    found: list[dict] = []
    label_of = {name: label for label, name in enumerate(classes)}
    for number, photo in enumerate(photos):
        truth += (
            _coco_object(box.corners, box.outlines, photo, kind)
            | dict(image_id=number, category_id=relabel[box.label], iscrowd=box.ignored)
            for box in labels.boxes[photo.photo]
            if box.label in relabel
        )
        found += (
            _coco_object(item.box, item.outlines, photo, kind)
            | dict(image_id=number, category_id=label_of[item.name], score=item.score)
            for item in photo.detections
        )
    categories, sizes = range(len(classes)), [(photo.width, photo.height) for photo in photos]
    index = coco_index(truth, categories, sizes)
    figures = coco_figures(index, found, categories, range(len(photos)), kind, len(found) + 100)
    means = {name: np.ma.masked_invalid(figures[name]).mean() for name in _COCO_FIGURES}
    return {name: 100 * float(mean) for name, mean in means.items() if mean is not np.ma.masked}


def _found(detector: Detector, photos: dict[str, Path], labels: Labels) -> list[PhotoDetections]:
    def look(name: str, image: Image.Image, size: Size) -> PhotoDetections:
        return detector.on_image(image, name, size)

    title = 'Scoring outlines' if detector.masks else 'Scoring'
    return list(map_photos(look, photos, detector.pixels, labels.problems, title))


def _outlined(photos: dict[str, Path], labels: Labels, relabel: dict[int, int]) -> dict[str, Path]:
    """The photos in which every object has its outline, if any object has."""
    counted = {
        name: [box for box in labels.boxes[name] if box.label in relabel and not box.ignored]
        for name in photos.keys() - labels.problems.keys()
    }
    whole = {name for name, boxes in counted.items() if all(box.outlines for box in boxes)}
    return {n: p for n, p in photos.items() if n in whole} if any(map(counted.get, whole)) else {}


def _named(boxes: Sequence[Box], names: dict[int, str]) -> list[TrueBox]:
    return [TrueBox(names[b.label], b.corners, b.ignored) for b in boxes if b.label in names]


def evaluate(
    model: str | Path,
    images: str | Path,
    *,
    boxes: str | Path,
    min_score: float = MIN_SCORE,
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    device: str | None = None,
    precision: Precision = 'auto',
) -> Scores:
    """Scores on the photos that ``boxes`` lists. Unedited guesses need ``checked``.

    ``report`` is an HTML file to write, with curves, confusion and the worst mistakes.
    """
    if page := WholeFile(report, '.html', overwrite) if report else None:
        page.check([boxes])
    photos, labels = find_footage(images).photos, Labels()
    read_boxes(
        Path(boxes).expanduser(),
        photos,
        labels,
        checked=checked,
        unlabelled=unlabelled,
        for_scoring=True,
    )
    if labels.guessed and not any(labels.boxes.values()):
        raise AnyShotError(
            f'The boxes in {boxes} are unedited guesses, in {len(labels.guessed)} photos, '
            'and a score against them means nothing. Correct them; if you did check them all, add '
            '--checked.'
        )
    detector = Detector(model, min_score=0, device=device, precision=precision)
    indices = find_names(detector.classes, labels.classes)
    if list(detector.known) == ['object']:  # a model that finds things without naming them
        indices = [list(range(len(labels.classes)))]
    relabel = {index: label for label, found in enumerate(indices) for index in found}
    if not any(
        box.label in relabel and not box.ignored for b in labels.boxes.values() for box in b
    ):
        raise AnyShotError(
            f'{boxes} has boxes of {quoted(labels.classes)}, but the model finds '
            f'{quoted(detector.classes)}. Use the same names.'
        )
    listed = {name: path for name, path in photos.items() if name in labels.boxes}
    found = _found(detector, listed, labels)
    scores = _at(curves := _curves(detector.classes, found, labels, relabel), min_score)
    unscored = [name for name in detector.classes if name not in scores]
    unscored += [name for label, name in enumerate(labels.classes) if label not in relabel]
    unlisted = [name for name in photos if name not in listed and name not in labels.problems]
    silent = (name for name in unlisted if name not in labels.guessed)
    labels.note('Left out, as the boxes do not list them', silent)
    scored = len(listed.keys() - labels.problems)
    coco = coco_scores(detector.classes, found, labels, relabel)
    masks = {}
    if detector.model.with_mask and (outlined := _outlined(listed, labels, relabel)):
        outliner = Detector(model, _MIN_MASK_SCORE, True, device, precision)
        with_masks = _found(outliner, outlined, labels)
        masks = coco_scores(detector.classes, with_masks, labels, relabel, 'segm')
    if page:
        names = {label: detector.classes[own] for label, own in relabel.items()}
        shown = [
            ScoredPhoto(listed[one.photo], one, _named(labels.boxes[one.photo], names))
            for one in found
        ]
        write_score_report(page.part, Path(model).name, shown, scores, curves, min_score)
        page.finish(detector.digest)
    return Scores(scores, unscored, scored, unlisted, labels.problems, labels.notes, coco, masks)
