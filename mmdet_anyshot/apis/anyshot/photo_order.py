"""Which photos would teach a detector most if they were boxed next.

Each photo should have a boxed one that resembles it (facility location), and each class a few
boxes. The boxes so far tell which visual words are objects, and of what class. It needs no fit.

Shapes: H x W tokens, K words of D channels, C classes, P photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmdet_anyshot.collection.labels import ABSENT, PRESENT

_SPREAD = 0.15  # the cosine distance at which one word's boxes count 1/e for another
# A word that no boxed photo has is taken for an object's, by this much evidence.
_PRIOR_TOKENS, _PRIOR_FOREGROUND = 3, 0.3
# Until a class has enough examples, one more multiplies a photo's worth by up to 1 + this bonus.
_ENOUGH_EXAMPLES, _EXAMPLE_BONUS = 8, 3


@dataclass(frozen=True)
class Sketch:
    """A photo as ``words`` (H, W), with ``tags`` (C,), and ``boxes`` as shares of its sides."""

    words: np.ndarray
    tags: np.ndarray
    boxes: Sequence[tuple[int, Sequence[float]]] = ()

    def histogram(self, words: int, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.words.ravel(), weights, words)

    def box_counts(self) -> np.ndarray:
        return np.bincount([label for label, _ in self.boxes], minlength=len(self.tags))


def _overlaps(start: float, end: float, cells: int) -> np.ndarray:
    return np.diff(np.arange(cells + 1).clip(start * cells, end * cells))


def word_meanings(
    boxed: Sequence[Sketch], centres: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """How often each word is in a box (K,), and the objects that one token stands for (K, C)."""
    words = len(centres)
    seen, inside, objects = np.zeros(words), np.zeros(words), np.zeros((words, classes))
    for photo in boxed:
        (height, width), covered = photo.words.shape, np.zeros(photo.words.size)
        for label, (left, top, right, bottom) in photo.boxes:
            cover = np.outer(_overlaps(top, bottom, height), _overlaps(left, right, width)).ravel()
            objects[:, label] += photo.histogram(words, cover / max(cover.sum(), 1e-9))
            covered = np.maximum(covered, cover)
        seen += photo.histogram(words)
        inside += photo.histogram(words, covered)
    alike = np.exp((centres @ centres.T - 1) / _SPREAD)
    evidence = alike @ seen + _PRIOR_TOKENS
    foreground = (alike @ inside + _PRIOR_TOKENS * _PRIOR_FOREGROUND) / evidence
    return foreground, alike @ objects / evidence[:, None]


def _likeness(histograms: np.ndarray, shown: np.ndarray, lacking: np.ndarray) -> np.ndarray:
    """(P, P): how well the row's photo stands for the column's, and its tagged classes."""
    roots = np.sqrt(histograms / histograms.sum(axis=1, keepdims=True))
    missing = lacking @ (shown / shown.sum(axis=1, keepdims=True).clip(min=1)).T
    return (roots @ roots.T) ** 2 * (1 - missing)  # Bhattacharyya's coefficient, squared


def teaching_order(
    candidates: Sequence[Sketch],
    boxed: Sequence[Sketch],
    centres: np.ndarray,
    *,
    count: int,
    begun: int = 0,
) -> list[int]:
    """The indices of the best ``count`` candidates, each given that those before it are boxed.

    Args:
        centres: The words' unit vectors (K, D).
        begun: So many of the first candidates are being boxed now, and count as chosen already.
    """
    if not candidates:
        return []
    photos, done = [*candidates, *boxed], range(len(candidates), len(candidates) + len(boxed))
    tags = np.stack([photo.tags for photo in photos])
    histograms = np.stack([photo.histogram(len(centres)) for photo in photos])
    foreground, objects_of_a_token = word_meanings(boxed, centres, tags.shape[1])
    objects = histograms @ objects_of_a_token
    objects = np.where(tags == PRESENT, objects.clip(min=1), objects * (tags != ABSENT))
    for row, photo in zip(done, boxed, strict=True):
        objects[row] = photo.box_counts()
    lacking = tags == ABSENT
    lacking[done] = objects[done] == 0
    likeness = _likeness(histograms * foreground, tags == PRESENT, lacking)
    # A kind of photo counts by the root of its number, so that rare classes get their turn.
    votes = (1 + likeness.sum(axis=0)) ** -0.5
    examples = np.minimum(objects, np.sqrt(objects))  # the things in one photo are alike
    taken = [*done, *range(begun)]
    for _ in range(min(count, len(candidates) - begun)):
        gains = (likeness - likeness[taken].max(axis=0, initial=0)).clip(min=0) @ votes
        wanted = (1 - examples[taken].sum(axis=0) / _ENOUGH_EXAMPLES).clip(min=0)
        gains *= 1 + _EXAMPLE_BONUS * examples @ wanted
        gains[taken] = -np.inf
        taken.append(int(gains.argmax()))
    return taken[len(boxed) + begun :]
