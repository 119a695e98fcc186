"""ZS-YOLO's energy score: how closely a split's unseen classes resemble its seen ones."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from mmdet_anyshot.errors import AnyShotError

_MAX_SPLITS_TRIED = 200_000


def _energies(vectors: np.ndarray, unseen_sets: np.ndarray) -> np.ndarray:
    """(splits, unseen) labels -> (splits,)."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = units @ units.T
    is_unseen = np.zeros((len(unseen_sets), len(vectors)), dtype=bool)
    np.put_along_axis(is_unseen, unseen_sets, True, axis=1)
    nearest = [
        np.where(is_unseen, -np.inf, cosines[labels]).max(axis=1) for labels in unseen_sets.T
    ]
    return np.mean(nearest, axis=0)


def energy_score(vectors: np.ndarray, unseen: Sequence[int]) -> float:
    """The mean over unseen classes of the largest cosine with a seen class."""
    if not unseen:
        raise AnyShotError('The split has no unseen class, so it has no energy score.')
    return float(_energies(vectors, np.array([unseen]))[0])


def propose_splits(vectors: np.ndarray, unseen: int, count: int) -> list[tuple[float, list[int]]]:
    """Energies and unseen labels of splits spread evenly from the lowest energy to the highest.

    It tries every split if there are at most 200,000, and otherwise that many seeded draws.
    """
    classes = len(vectors)
    if not 0 < unseen < classes:
        raise AnyShotError(
            f'With {classes} classes, 1 to {classes - 1} can be unseen, not {unseen}.'
        )
    if math.comb(classes, unseen) <= _MAX_SPLITS_TRIED:
        sets = np.array(list(itertools.combinations(range(classes), unseen)))
    else:
        rng = np.random.default_rng(0)
        sets = np.array(
            [rng.choice(classes, unseen, replace=False) for _ in range(_MAX_SPLITS_TRIED)]
        )
    energies = np.concatenate(
        [_energies(vectors, part) for part in np.array_split(sets, len(sets) // 5000 + 1)]
    )
    targets = np.linspace(energies.min(), energies.max(), count)
    chosen = dict.fromkeys(int(np.abs(energies - target).argmin()) for target in targets)
    return [(float(energies[i]), sorted(sets[i].tolist())) for i in chosen]
