"""ZS-YOLO's class prototypes. Like the sources in ``vectors``, each maps N names to (N, D)."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from mmdet.registry import TASK_UTILS

from mmdet_anyshot.classes.names import name_key, quoted, require_names
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import text_lines


def _rows(path: str) -> Iterator[tuple[int, list[str]]]:
    if not Path(path).is_file():
        raise AnyShotError(
            f'{path} does not exist. docs/zsyolo.md says where to get attribute files.'
        )
    return ((number, line.split()) for number, line in text_lines(path))


def _numbers(path: str, rows: Sequence[tuple[int, list[str]]]) -> np.ndarray:
    if not rows:
        raise AnyShotError(f'{path} is empty.')
    table = np.empty((len(rows), len(rows[0][1])))
    for row, (number, cells) in zip(table, rows, strict=True):
        try:
            row[:] = np.array(cells, dtype=float).reshape(row.shape)
        except ValueError:
            row[:] = np.nan
        if not row.size or not np.isfinite(row).all():
            raise AnyShotError(
                f'{path}, line {number}, starts {" ".join(cells)[:40]!r}. Every line needs as '
                'many numbers, parted by spaces and with a point for decimals, and no header.'
            )
    return table


def _select(
    table: np.ndarray, listed: Sequence[str], names: Sequence[str], path: str
) -> np.ndarray:
    indices = require_names(names, listed, path)
    for name, found in zip(names, indices, strict=True):
        if len(found) > 1 or not table[found[0]].any():
            raise AnyShotError(f'{path} must give {name!r} one vector, and not all zeros.')
    return table[[found[0] for found in indices]]


@TASK_UTILS.register_module()
class TableVectors:
    """A text matrix with a class on each row, and a file that names the rows, one on each line."""

    def __init__(self, *, file: str, names_file: str) -> None:
        self.file, self.names_file = file, names_file

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        table = _numbers(self.file, list(_rows(self.file)))
        listed = [' '.join(words) for _, words in _rows(self.names_file)]
        if len(listed) != len(table):
            raise AnyShotError(
                f'{self.file} has {len(table)} rows, but {self.names_file} names {len(listed)}. '
                'Give one name for each row.'
            )
        return _select(table, listed, names, self.names_file)


@TASK_UTILS.register_module()
class APYAttributes:
    """Class means of aPY's lines: a photo, a class, four box corners, then the attributes."""

    def __init__(self, files: Sequence[str]) -> None:
        self.files = [files] if isinstance(files, str) else files

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        objects = defaultdict(list)
        for path in self.files:
            rows = list(_rows(path))
            table = _numbers(path, [(number, cells[6:]) for number, cells in rows])
            for (_, cells), attributes in zip(rows, table, strict=True):
                objects[name_key(cells[1])].append(attributes)
        means = np.stack([np.mean(rows, axis=0) for rows in objects.values()])
        return _select(means, list(objects), names, ' with '.join(self.files))


@TASK_UTILS.register_module()
class RandomVectors:
    """Uniform numbers that mean nothing, fixed by the class's name."""

    def __init__(self, size: int = 64, seed: int = 0) -> None:
        self.size, self.seed = size, seed

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        rngs = [random.Random(f'{name_key(name)} {self.seed}') for name in names]
        return np.array([[rng.random() for _ in range(self.size)] for rng in rngs])


class FittedVectors:
    """A source that depends on a set of classes: ``fit_on``, or else a model's seen classes."""

    def __init__(self, fit_on: Sequence[str] = ()) -> None:
        self.fit_on = fit_on


@TASK_UTILS.register_module()
class OneHotVectors(FittedVectors):
    """One axis for each seen class. Other classes have no vector."""

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        indices = require_names(names, self.fit_on, 'The one-hot code of the seen classes')
        return np.eye(len(self.fit_on))[[found[0] for found in indices]]


def fit_reduction(words: np.ndarray, attributes: np.ndarray, size: int | None) -> np.ndarray:
    """w2vR's map, (word size, size): mapped words have the attributes' inner products."""
    rank = min(np.linalg.matrix_rank(words), np.linalg.matrix_rank(attributes))
    if size is not None and size > rank:
        raise AnyShotError(
            f'w2vR cannot have {size} dimensions: the {len(words)} classes that it is fitted on '
            f'have rank {rank}. Ask for {rank} or fewer, or fit on more classes.'
        )
    left, values, _ = np.linalg.svd(attributes, full_matrices=False)
    factor = (left * values)[:, : size or rank]
    # The signs of singular vectors vary by machine, and a checkpoint must meet the same map later.
    factor *= np.sign(factor[np.abs(factor).argmax(axis=0), range(factor.shape[1])])
    return np.linalg.pinv(words) @ factor


@TASK_UTILS.register_module()
class ReducedWordVectors(FittedVectors):
    """w2vR: word vectors, mapped so that their similarities mirror those of attributes.

    Args:
        words: The source of word vectors, for any class.
        attributes: The source of attributes, for the classes in ``fit_on``.
        size: By default, as many dimensions as the rank allows.
    """

    def __init__(
        self, *, words: dict, attributes: dict, size: int | None = None, fit_on: Sequence[str] = ()
    ) -> None:
        super().__init__(fit_on)
        self.words, self.attributes = TASK_UTILS.build(words), TASK_UTILS.build(attributes)
        self.size = size

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        if not self.fit_on:
            raise AnyShotError(f'w2vR needs classes to fit on, to give vectors of {quoted(names)}.')
        fitted, wanted = np.split(self.words([*self.fit_on, *names]), [len(self.fit_on)])
        return wanted @ fit_reduction(fitted, self.attributes(self.fit_on), self.size)


def build_source(config: dict, seen: Sequence[str]) -> Callable[[Sequence[str]], np.ndarray]:
    source = TASK_UTILS.build(config)
    if isinstance(source, FittedVectors):
        source.fit_on = source.fit_on or seen
    return source
