"""Vectors for class names, from text models. Each source maps N names to an (N, D) array."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import TASK_UTILS

from mmdet_anyshot.classes.names import phrase, quoted, spellings
from mmdet_anyshot.errors import AnyShotError


@TASK_UTILS.register_module()
class WordVectors:
    """GloVe or word2vec through gensim. A name of several words gets their mean.

    Args:
        source: A gensim download name, or a file: GloVe or word2vec text, or word2vec ``.bin``.
    """

    def __init__(self, source: str) -> None:
        self.source = source

    def _download(self) -> Any:
        import gensim.downloader

        try:
            return gensim.downloader.load(self.source)
        except (ValueError, OSError) as error:
            raise AnyShotError(
                f'{self.source!r} is not a file, and gensim could not download it ({error}). '
                'Set the source of the class vectors to a local GloVe or word2vec file.'
            ) from error

    def _read(self) -> Any:
        from gensim import utils
        from gensim.models import KeyedVectors

        path = Path(self.source).expanduser()
        if not path.is_file():
            if re.fullmatch(r'[\w-]+', self.source):
                return self._download()
            raise AnyShotError(f'The word vector file {path} does not exist.')
        try:
            with utils.open(str(path), 'rb') as file:
                has_header = re.fullmatch(rb'\W*\d+ \d+\s*', file.readline()) is not None
            return KeyedVectors.load_word2vec_format(
                str(path),
                binary='.bin' in path.suffixes,
                no_header=not has_header,
                encoding='utf-8-sig',
            )
        except (ValueError, EOFError, TypeError) as error:
            raise AnyShotError(
                f'{path} is not a word vector file ({error}). It must be UTF-8, with a word and '
                'its numbers on every line, parted by single spaces, and no empty lines.'
            ) from error

    def _vector(self, table: Any, name: str) -> np.ndarray:
        def lookup(word: str) -> np.ndarray | None:
            forms = (word, word.title(), word.upper())
            return next(
                (table[form] for form in forms if form in table and table[form].any()), None
            )

        for spelling in spellings(name):
            for words in ([spelling.replace(' ', '_')], spelling.replace('-', ' ').split()):
                vectors = [vector for word in words if (vector := lookup(word)) is not None]
                if words and len(vectors) == len(words):
                    return np.mean(vectors, axis=0)
        unknown = [word for word in phrase(name).replace('-', ' ').split() if lookup(word) is None]
        raise AnyShotError(
            f'{self.source} has no vector for {quoted(unknown)}, in the class name {name!r}. '
            "Rename the class, or use dict(type='SentenceVectors'), which takes any phrase."
        )

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        table = self._read()
        return np.stack([self._vector(table, name) for name in names])


@lru_cache(maxsize=1)
def _encoder(model_name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model_name, device='cpu')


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
