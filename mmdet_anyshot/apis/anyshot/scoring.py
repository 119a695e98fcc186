"""``anyshot evaluate``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmdet_anyshot.apis.anyshot.detecting import readable_photos
from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE, Detector
from mmdet_anyshot.classes.names import find_names, quoted
from mmdet_anyshot.collection.box_files import Unlabelled, read_boxes
from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.labels import Box, Labels
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.coco_figures import coco_figures, coco_index
from mmdet_anyshot.evaluation.voc_metric import voc07_curves

_COCO_FIGURES = ('AP', 'AP75', 'AP_s', 'AP_m', 'AP_l')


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
    """

    classes: dict[str, ClassScore]
    unscored: list[str]
    photos: int
    unlisted: list[str]
    problems: dict[str, str]
    notes: list[str]
    coco: dict[str, float]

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


def _class_score(curve: dict, confident: int) -> ClassScore:
    at = (curve[key][confident - 1] if confident else 0 for key in ('precision', 'recall'))
    return ClassScore(int(curve['num_gts']), *(100 * float(v) for v in (curve['ap'], *at)))


def class_scores(
    classes: Sequence[str],
    photos: Iterable[PhotoDetections],
    labels: Labels,
    relabel: dict[int, int],
    min_score: float = MIN_SCORE,
) -> dict[str, ClassScore]:
    """The classes with true boxes. ``relabel`` takes their labels to those of ``classes``."""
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
        name: _class_score(curve, sum(int((p[label][:, 4] >= min_score).sum()) for p in detections))
        for label, (name, curve) in enumerate(
            zip(classes, voc07_curves(detections, truths), strict=True)
        )
        if curve['num_gts']
    }


def _coco_box(photo: int, label: int, corners: Sequence[float], **more: float) -> dict:
    left, top, right, bottom = corners
    size = right - left, bottom - top
    return (
        dict(image_id=photo, category_id=label, bbox=[left, top, *size], area=size[0] * size[1])
        | more
    )


def _coco_scores(
    classes: Sequence[str],
    photos: Sequence[PhotoDetections],
    labels: Labels,
    relabel: dict[int, int],
) -> dict[str, float]:
    """Means over the classes, with no cap on a photo's detections."""
    truth, found, label_of = [], [], {name: label for label, name in enumerate(classes)}
    for number, photo in enumerate(photos):
        boxes = (box for box in labels.boxes[photo.photo] if box.label in relabel)
        truth += [_coco_box(number, relabel[b.label], b.corners, iscrowd=b.ignored) for b in boxes]
        found += [
            _coco_box(number, label_of[d.name], d.box, score=d.score) for d in photo.detections
        ]
    numbers, categories = range(len(photos)), range(len(classes))
    figures = coco_figures(
        coco_index(truth, categories, numbers),
        found,
        categories,
        numbers,
        max_detections=len(found) + 100,
    )
    means = {name: np.ma.masked_invalid(figures[name]).mean() for name in _COCO_FIGURES}
    return {name: 100 * float(mean) for name, mean in means.items() if mean is not np.ma.masked}


def evaluate(
    model: str | Path,
    images: str | Path,
    *,
    boxes: str | Path,
    min_score: float = MIN_SCORE,
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    device: str | None = None,
) -> Scores:
    """Scores on the photos that ``boxes`` lists. Unedited guesses need ``checked``."""
    photos, labels = find_originals(images), Labels()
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
    detector = Detector(model, min_score=0, device=device)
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
    readable = readable_photos(listed, detector.pixels, labels.problems, 'Scoring')
    found = [detector.on_image(image, name, size) for name, image, size in readable]
    scores = class_scores(detector.classes, found, labels, relabel, min_score)
    unscored = [name for name in detector.classes if name not in scores]
    unscored += [name for label, name in enumerate(labels.classes) if label not in relabel]
    unlisted = [name for name in photos if name not in listed and name not in labels.problems]
    silent = (name for name in unlisted if name not in labels.guessed)
    labels.note('Left out, as the boxes do not list them', silent)
    scored = len(listed.keys() - labels.problems)
    coco = _coco_scores(detector.classes, found, labels, relabel)
    return Scores(scores, unscored, scored, unlisted, labels.problems, labels.notes, coco)
