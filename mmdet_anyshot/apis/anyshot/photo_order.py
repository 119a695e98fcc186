"""Which photos would teach a detector most if they were boxed next.

The boxes so far tell how many objects of each class a visual word stands for, and so how many a
photo holds. A photo gains by objects of the classes that have few boxes, and by words that the
boxed photos lack and that are not known to be background. It needs no fit, so it follows each box.

Shapes: H x W tokens, K words of D channels, C classes, P photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmdet_anyshot.collection.labels import ABSENT, PRESENT

_SPREAD = 0.15  # the cosine distance at which one word's boxes count 1/e for another
# A word that no boxed photo has is taken for an object's, by this much evidence.
_PRIOR_TOKENS, _PRIOR_FOREGROUND = 3, 0.3
_HEAD_START = 0.7  # in objects or tokens; the less, the more the first of a kind is worth


@dataclass(frozen=True)
class Sketch:
    """A photo as ``words`` (H, W), with ``tags`` (C,), and ``boxes`` as shares of its sides."""

    words: np.ndarray
    tags: np.ndarray
    boxes: Sequence[tuple[int, Sequence[float]]] = ()


def _overlaps(start: float, end: float, cells: int) -> np.ndarray:
    return np.diff(np.arange(cells + 1).clip(start * cells, end * cells))


def _box_statistics(
    boxed: Sequence[Sketch], words: int, classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's share in objects (K, C), its tokens in any box (K,), and boxes (P, C)."""
    objects, inside = np.zeros((words, classes)), np.zeros(words)
    counts = np.zeros((len(boxed), classes))
    for row, photo in enumerate(boxed):
        (height, width), flat = photo.words.shape, photo.words.ravel()
        covered = np.zeros(len(flat))
        for label, (left, top, right, bottom) in photo.boxes:
            cover = np.outer(_overlaps(top, bottom, height), _overlaps(left, right, width)).ravel()
            objects[:, label] += np.bincount(flat, cover / max(cover.sum(), 1e-9), words)
            covered = np.maximum(covered, cover)
            counts[row, label] += 1
        inside += np.bincount(flat, covered, words)
    return objects, inside, counts


def _histograms(photos: Sequence[Sketch], words: int) -> np.ndarray:
    rows = [np.bincount(photo.words.ravel(), minlength=words) for photo in photos]
    return np.array(rows, float).reshape(len(photos), words)


def _lessons(objects: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """(P, C + K). The things in one photo are alike, so each further one teaches less."""
    return np.hstack([np.minimum(objects, np.sqrt(objects)), np.sqrt(tokens)])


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
    tags = np.stack([photo.tags for photo in candidates])
    offered, seen = _histograms(candidates, len(centres)), _histograms(boxed, len(centres))
    objects, inside, counts = _box_statistics(boxed, len(centres), classes := tags.shape[1])
    alike = np.exp((centres @ centres.T - 1) / _SPREAD)
    evidence = alike @ seen.sum(axis=0) + _PRIOR_TOKENS
    expected = offered @ (alike @ objects / evidence[:, None])
    expected = np.where(tags == PRESENT, expected.clip(min=1), expected * (tags != ABSENT))
    foreground = (alike @ inside + _PRIOR_TOKENS * _PRIOR_FOREGROUND) / evidence
    # All classes together weigh as much as all words.
    weights = np.concatenate([np.ones(classes) / classes, foreground / foreground.sum()])
    taught, chosen = _lessons(expected, offered), list(range(begun))
    learned = _HEAD_START + _lessons(counts, seen).sum(axis=0) + taught[:begun].sum(axis=0)
    for _ in range(min(count, len(candidates) - begun)):
        gains = np.log1p(taught / learned) @ weights
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        learned += taught[chosen[-1]]
    return chosen[begun:]
