"""A first look at photos, which sums each up as a grid of visual words (Sivic and Zisserman).

Shapes: H x W tokens of D channels, K words.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.features.encoded import view_pixels
from mmdet_anyshot.features.store import FeatureCache
from mmdet_anyshot.features.views import View

_LEARN_AT = (16, 48, 128)  # photos; more would hardly change the words
_WORDS, _SAMPLED_TOKENS = 256, 20_000


class TokenReader:
    """A photo's last tokens (H, W, D) at the base's scale. They stay in the cache, for a fit."""

    def __init__(self, device: str | None = None) -> None:
        base = Detector('base', device=device)
        self.encoder = replace(base.model.backbone.encoder, store=FeatureCache())
        self.description = base.description

    def __call__(self, photo: Path) -> np.ndarray:
        image, size = read_photo(photo, self.description.pixels)
        pixels = view_pixels(image, View.whole(size), self.description.tokens, self.encoder)
        return self.encoder(pixels)[:, :, -1].cpu().numpy().copy()


def _units(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)


@dataclass(frozen=True)
class Vocabulary:
    """``centres`` (K, D) are the directions from the tokens' ``mean`` in which they cluster."""

    mean: np.ndarray
    centres: np.ndarray

    @classmethod
    def learn(cls, grids: list[np.ndarray], seed: int = 0) -> Vocabulary:
        from sklearn.cluster import KMeans  # slow to import

        rng, each = np.random.default_rng(seed), _SAMPLED_TOKENS // len(grids)
        some = [rng.permutation(grid.reshape(-1, grid.shape[-1]))[:each] for grid in grids]
        tokens = np.concatenate(some, dtype=np.float32)
        mean, words = tokens.mean(axis=0), min(_WORDS, len(tokens))
        clusters = KMeans(words, init='random', n_init=1, max_iter=10, random_state=seed)
        return cls(mean, _units(clusters.fit(_units(tokens - mean)).cluster_centers_))

    def words(self, grid: np.ndarray) -> np.ndarray:
        """(H, W): each token's word."""
        return ((grid - self.mean) @ self.centres.T).argmax(axis=-1)


class Survey:
    """Photos by name. One thread may ``add`` to it while others read ``known``.

    Attributes:
        known: The words' centres, once there are any, and the words of each photo.
    """

    def __init__(self, seed: int = 0) -> None:
        self.known: tuple[np.ndarray | None, dict[str, np.ndarray]] = None, {}
        self._seed, self._learned_from = seed, 0
        self._grids: dict[str, np.ndarray] = {}  # kept only until the words are final
        self._vocabulary: Vocabulary | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._grids or name in self.known[1]

    def add(self, name: str, grid: np.ndarray) -> None:
        if self._vocabulary:
            self.known = self.known[0], self.known[1] | {name: self._vocabulary.words(grid)}
        if self._learned_from < _LEARN_AT[-1]:
            self._grids[name] = grid
            if len(self._grids) in _LEARN_AT:
                self.catch_up()

    def catch_up(self) -> None:
        """Learn the words from all photos so far, as when no more are coming."""
        if len(grids := self._grids) > self._learned_from:
            self._vocabulary = vocabulary = Vocabulary.learn(list(grids.values()), self._seed)
            self.known = vocabulary.centres, {n: vocabulary.words(g) for n, g in grids.items()}
            self._learned_from = len(grids)
            if len(grids) >= _LEARN_AT[-1]:
                self._grids = {}
