"""The page that ``anyshot evaluate --report`` writes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.evaluation.mistakes import Pair, TrueBox, overlaps, pairs
from mmdet_anyshot.features.views import View
from mmdet_anyshot.visualization.drawing import drawn
from mmdet_anyshot.visualization.pages import THUMBNAIL, embedded, write_page

_SHOWN, _SHOWN_OF_A_PHOTO = 12, 2
_CONTEXT = 2  # box sides around a mistake
_NEAR = 0.3  # IoU
_MAX_CURVE_POINTS = 200


@dataclass(frozen=True)
class ScoredPhoto:
    """``found`` holds all detections, however low their scores."""

    path: Path
    found: PhotoDetections
    truths: list[TrueBox]


def _close_up(photo: ScoredPhoto, item: Detection, classes: Sequence[str]) -> str:
    image, size = read_photo(photo.path)
    corners = np.reshape(item.box, (2, 2))
    reach = max(_CONTEXT * np.ptp(corners, axis=0).max(), 60) * np.array([[-1, -0.75], [1, 0.75]])
    left, top, right, bottom = (corners.mean(axis=0) + reach).clip(0, size).astype(int).ravel()
    view = View(size, (left, top, right, bottom))
    zoom = max(THUMBNAIL) / max(view.size)
    part = view.cut(image).resize([max(1, round(side * zoom)) for side in view.size])
    moved = replace(item, box=tuple(view.from_photo(item.box, part.size)), outlines=[])
    return embedded(drawn(part, PhotoDetections('', *part.size, [moved]), classes))


def _missed(photo: ScoredPhoto, truth: TrueBox) -> Detection:
    """The true box, with the best score that its class got near it."""
    own = [item for item in photo.found.detections if item.name == truth.name]
    near = overlaps([truth], own)[0] > _NEAR
    scores = (item.score for item, is_near in zip(own, near, strict=True) if is_near)
    return Detection(truth.name, max(scores, default=0), truth.box)


def _gallery(
    worst_first: Sequence[tuple[ScoredPhoto, Detection]], classes: Sequence[str]
) -> Iterator[tuple[str, str]]:
    shown: Counter[str] = Counter()
    for photo, item in worst_first:
        if shown.total() < _SHOWN and shown[name := photo.found.photo] < _SHOWN_OF_A_PHOTO:
            shown[name] += 1
            yield name, _close_up(photo, item, classes)


def _count_errors(paired: Sequence[Sequence[Pair]]) -> dict[str, tuple[float, float]]:
    """A photo's mean absolute error and mean excess, where the class is true or found."""
    excesses = defaultdict(list)
    for own in paired:
        true, found = (Counter(pair.names[side] for pair in own) for side in (0, 1))
        for name in filter(None, true | found):
            excesses[name].append(found[name] - true[name])
    return {name: (np.abs(own).mean(), float(np.mean(own))) for name, own in excesses.items()}


def _points(curve: Mapping) -> str:
    """Of an SVG polyline, 100 units square."""
    xy = 100 * np.c_[np.ravel(curve['recall']), 1 - np.ravel(curve['precision'])]
    return ' '.join(f'{x:.1f},{y:.1f}' for x, y in xy[:: len(xy) // _MAX_CURVE_POINTS + 1])


def write_score_report(
    path: Path,
    title: str,
    photos: Sequence[ScoredPhoto],
    scores: Mapping[str, object],
    curves: Mapping[str, Mapping],
    min_score: float,
) -> None:
    """``curves`` has every class of the model, and ``scores`` those with true boxes."""
    classes = list(curves)
    paired = [
        list(pairs(p.truths, [item for item in p.found.detections if item.score >= min_score]))
        for p in photos
    ]
    every = [(photo, pair) for photo, own in zip(photos, paired, strict=True) for pair in own]
    wrong = [(photo, pair) for photo, pair in every if len(set(pair.names)) > 1]
    misses = [(photo, _missed(photo, pair.truth)) for photo, pair in wrong if pair.truth]
    alarms = [(photo, pair.found) for photo, pair in wrong if pair.found]
    write_page(
        path,
        'score_report.html',
        title=title,
        photos=len(photos),
        min_score=min_score,
        scores=scores,
        classes=classes,
        lines={name: _points(curves[name]) for name in scores},
        confusion=Counter(pair.names for _, pair in every),
        count_errors=_count_errors(paired),
        misses=list(_gallery(sorted(misses, key=lambda miss: miss[1].score), classes)),
        alarms=list(_gallery(sorted(alarms, key=lambda alarm: -alarm[1].score), classes)),
    )
