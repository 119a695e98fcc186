"""Which photos would teach a detector most if they were boxed next.

Each photo should have a boxed one that resembles it (facility location). Photos are compared by
their objects, as the boxes so far tell which visual words are background. It needs no fit.

Shapes: H x W tokens, K words of D channels, C classes, P photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmdet_anyshot.collection.labels import ABSENT, PRESENT

_SPREAD = 0.15  # the cosine distance at which one word's boxes count 1/e for another
# A word that no boxed photo has is taken for an object's, by this much evidence.
_PRIOR_TOKENS, _PRIOR_FOREGROUND = 3, 0.3


@dataclass(frozen=True)
class Sketch:
    """A photo as ``words`` (H, W), with ``tags`` (C,), and ``boxes`` as shares of its sides."""

    words: np.ndarray
    tags: np.ndarray
    boxes: Sequence[tuple[int, Sequence[float]]] = ()

    def histogram(self, words: int, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.words.ravel(), weights, words)

    def covered(self) -> np.ndarray:
        """(H x W,): how far each token is in a box."""
        (height, width), covered = self.words.shape, np.zeros(self.words.shape)
        for _, (left, top, right, bottom) in self.boxes:
            cover = np.outer(_overlaps(top, bottom, height), _overlaps(left, right, width))
            covered = np.maximum(covered, cover)
        return covered.ravel()

    def unboxed_classes(self) -> np.ndarray:
        return ~np.isin(range(len(self.tags)), [label for label, _ in self.boxes])


def _overlaps(start: float, end: float, cells: int) -> np.ndarray:
    return np.diff(np.arange(cells + 1).clip(start * cells, end * cells))


def foreground_shares(boxed: Sequence[Sketch], centres: np.ndarray) -> np.ndarray:
    """(K,): how often each word, or one like it, is in a box."""
    seen, inside = np.zeros((2, words := len(centres)))
    for photo in boxed:
        seen += photo.histogram(words)
        inside += photo.histogram(words, photo.covered())
    alike = np.exp((centres @ centres.T - 1) / _SPREAD)
    return (alike @ inside + _PRIOR_TOKENS * _PRIOR_FOREGROUND) / (alike @ seen + _PRIOR_TOKENS)


def _likeness(
    candidates: Sequence[Sketch], boxed: Sequence[Sketch], centres: np.ndarray
) -> np.ndarray:
    """(P, P), the candidates first: how well the row's photo stands for the column's."""
    photos = [*candidates, *boxed]
    objects = np.stack([photo.histogram(len(centres)) for photo in photos])
    objects = objects * foreground_shares(boxed, centres)
    roots = np.sqrt(objects / objects.sum(axis=1, keepdims=True))
    # No photo stands for a tagged class that it lacks.
    shown = np.stack([photo.tags == PRESENT for photo in photos])
    lacks = np.stack([p.tags == ABSENT for p in candidates] + [p.unboxed_classes() for p in boxed])
    missing = lacks @ (shown / shown.sum(axis=1, keepdims=True).clip(min=1)).T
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
    likeness = _likeness(candidates, boxed, centres)
    offered, chosen = likeness[: len(candidates)], list(range(begun))
    # A rare class counts as much as a common one, so the photos of a kind share a vote. A stray
    # photo gets half of one.
    votes = 1 / (1 + likeness.sum(axis=0))
    served = np.vstack([offered[:begun], likeness[len(candidates) :]]).max(axis=0, initial=0)
    for _ in range(min(count, len(candidates) - begun)):
        gains = (offered - served).clip(min=0) @ votes
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        served = np.maximum(served, offered[chosen[-1]])
    return chosen[begun:]
