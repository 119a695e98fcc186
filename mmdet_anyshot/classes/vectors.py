"""Vectors for class names, from text models. Each source maps N names to an (N, D) array."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from mmdet.registry import TASK_UTILS

from mmdet_anyshot.classes.names import phrase, quoted, spellings
from mmdet_anyshot.classes.word_tables import read_word_table
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.hub import fetching


def _wordings(name: str) -> Iterator[list[str]]:
    """The lists of words that could stand for a name, best first."""
    for spelling in spellings(name):
        yield [spelling.replace(' ', '_')]
        yield spelling.replace('-', ' ').split()


def _cases(word: str) -> tuple[str, ...]:
    return word, word.title(), word.upper()


@TASK_UTILS.register_module()
class WordVectors:
    """GloVe or word2vec. A name of several words gets their mean.

    Args:
        source: A name in gensim's catalogue, or a file: GloVe or word2vec text, or word2vec
            ``.bin``. Text and the ``glove-*`` names need no gensim.
    """

    def __init__(self, source: str) -> None:
        self.source = source

    def _vector(self, table: Any, name: str) -> np.ndarray:
        def lookup(word: str) -> np.ndarray | None:
            known = (table[form] for form in _cases(word) if form in table)
            return next((vector for vector in known if vector.any()), None)

        for words in _wordings(name):
            vectors = [vector for word in words if (vector := lookup(word)) is not None]
            if words and len(vectors) == len(words):
                return np.mean(vectors, axis=0)
        unknown = [word for word in phrase(name).replace('-', ' ').split() if lookup(word) is None]
        raise AnyShotError(
            f'{self.source} has no vector for {quoted(unknown)}, in the class name {name!r}. '
            "Rename the class, or use dict(type='SentenceVectors'), which takes any phrase."
        )

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        words = (word for name in names for wording in _wordings(name) for word in wording)
        table = read_word_table(self.source, {form for word in words for form in _cases(word)})
        return np.stack([self._vector(table, name) for name in names])


@lru_cache(maxsize=1)
def _encoder(model_name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    with fetching(model_name) as (name, revision):
        return SentenceTransformer(name, revision=revision, device='cpu')


@TASK_UTILS.register_module()
class SentenceVectors:
    """A sentence encoder, for any phrase.

    Args:
        model_name: A sentence-transformers model, by Hugging Face name or folder.
        norm: The vectors' length. UniT takes a softmax of raw dot products, so the default is
            near the length of GloVe's vectors.
    """

    def __init__(
        self, model_name: str = 'sentence-transformers/all-MiniLM-L6-v2', norm: float = 5.0
    ) -> None:
        self.model_name = model_name
        self.norm = norm

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        encoder = _encoder(self.model_name)
        phrases = [phrase(name) for name in names]
        tokenizer = encoder.tokenizer
        words = dict.fromkeys(word for text in phrases for word in text.split())
        if unknown := [word for word in words if tokenizer.unk_token in tokenizer.tokenize(word)]:
            raise AnyShotError(
                f'{self.model_name} cannot read {quoted(unknown)}. Rename the class, or choose a '
                'multilingual encoder as model_name.'
            )
        return self.norm * encoder.encode(
            phrases, normalize_embeddings=True, show_progress_bar=False
        )
