"""What a fit tells its user of each class, and the score from which it reports one."""

from collections.abc import Mapping, Sequence

import numpy as np
from mmengine.config import ConfigDict

from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE
from mmdet_anyshot.collection.labels import ABSENT, PRESENT
from mmdet_anyshot.evaluation.matches import Matches
from mmdet_anyshot.visualization.fit_report import ClassFindings

GOOD_AP50 = 70
_ADVISED_PHOTOS, _PLENTY_OF_PHOTOS = 5, 100
_ALMOST_ALL = 0.9
_THRESHOLDS = np.linspace(0.05, 0.85, 33)


def _estimates(matches: Mapping[int, Matches], settings: ConfigDict) -> dict[int, list[float]]:
    """By column, the saved model's AP50 and the ends of its interval, in percent."""
    measured = {column: own.ap50() for column, own in matches.items()}
    common, estimates = np.mean(list(measured.values()) or [0]), {}
    for column, own in matches.items():
        # A figure from a few photos is mostly luck, so it leans on those of the other classes.
        weights = np.count_nonzero(own.objects), settings.prior_photos
        blended = np.average([measured[column], common], weights=weights)
        low, high = own.interval()
        shares = np.array([blended, min(low, blended), max(high, blended)])
        # A trial had half of the boxes; the saved model has them all.
        raised = shares * settings.final_odds
        estimates[column] = (100 * raised / (raised + 1 - shares)).tolist()
    return estimates


def _why_tags_cannot_locate(tags: np.ndarray, column: int, names: Sequence[str]) -> str:
    shown, lacking = tags[:, column] == PRESENT, tags[:, column] == ABSENT
    if shown.sum() >= _ALMOST_ALL * (shown | lacking).sum():
        return 'It is in almost every photo, so tags cannot locate it. '
    together = (tags[shown] == PRESENT).mean(axis=0)
    apart = (tags[lacking] == PRESENT).sum(axis=0) / (tags == PRESENT).sum(axis=0).clip(min=1)
    for other in np.flatnonzero((together >= _ALMOST_ALL) & (apart <= 1 - _ALMOST_ALL)).tolist():
        if other != column:
            return f'It comes with {names[other]!r}, so tags cannot tell the two apart. '
    return ''


def _advice(found: ClassFindings, boxed_photos: int, is_partly_boxed: bool) -> str:
    if found.verdict == 'good':
        return 'Try it on new photos.'
    if is_partly_boxed and boxed_photos:
        return f'Only some seem boxed: box every one in {_ADVISED_PHOTOS} more photos.'
    if found.verdict == 'weak':
        if boxed_photos >= _PLENTY_OF_PHOTOS:
            return 'Look for missing or loose boxes, or try --effort best.'
        return f'Box every one in {max(boxed_photos, _ADVISED_PHOTOS)} more photos.'
    if not boxed_photos:
        return f'Its boxes are unchecked: box every one in {_ADVISED_PHOTOS} photos.'
    return f'Too few photos to check on: box every one in {_ADVISED_PHOTOS} unlike photos.'


def pass_verdicts(
    findings: Sequence[ClassFindings],
    matches: Mapping[int, Matches],
    tags: np.ndarray,
    boxed_photos: Sequence[int],
    partly_boxed: Sequence[bool],
    settings: ConfigDict,
) -> None:
    """Fill in ``findings``. All goes by column, and ``tags`` (photos, classes) are a person's."""
    names, estimates = [found.name for found in findings], _estimates(matches, settings)
    for column, found in enumerate(findings):
        if column in estimates:
            ap50, low, high = estimates[column]
            found.ap50, found.interval = ap50, (low, high)
            found.verdict = 'good' if round(ap50) >= GOOD_AP50 else 'weak'
        found.advice = _advice(found, boxed_photos[column], partly_boxed[column])
        if not boxed_photos[column] and not found.taught and PRESENT in tags[:, column]:
            found.advice = _why_tags_cannot_locate(tags, column, names) + found.advice


def best_thresholds(
    seen: Mapping[int, Matches], unseen: Mapping[int, Matches], settings: ConfigDict
) -> dict[int, float]:
    """By column, the score of the best F1: on ``unseen`` photos, or else on ``seen`` ones.

    A class with few boxes leans on all the others.
    """
    matches = {**seen, **unseen}
    curves = {column: own.f1(_THRESHOLDS) for column, own in matches.items()}
    common, thresholds = sum(curves.values()) / max(len(curves), 1), {}
    for column, curve in curves.items():
        blended = np.average(
            [curve, common], axis=0, weights=[matches[column].objects.sum(), settings.prior_boxes]
        )
        # The middle of the peak, as its very top is mostly noise.
        weights = np.exp((blended - blended.max()) / settings.f1_tolerance)
        middle = float(np.average(_THRESHOLDS, weights=weights))
        # What it has seen scores higher than what it will see, and a teacher's labels have gaps.
        thresholds[column] = middle if column in unseen else min(middle, MIN_SCORE)
    return thresholds
