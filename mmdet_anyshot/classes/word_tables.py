"""Files and downloads of word vectors."""

import fileinput
import importlib
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from torch.hub import download_url_to_file

from mmdet_anyshot.errors import AnyShotError

CATALOGUE = 'https://github.com/RaRe-Technologies/gensim-data/releases/download'


def _gensim(module: str, source: str) -> Any:
    try:
        return importlib.import_module(f'gensim.{module}')
    except ImportError as error:
        raise AnyShotError(
            f'{source} needs gensim, which pip cannot install on this Python. In a conda '
            'environment, run: conda install -c conda-forge gensim. Or give the vectors as a text '
            'file, which needs no gensim.'
        ) from error


def _downloaded_glove(name: str) -> Path:
    # Where gensim keeps it, so that an earlier download serves.
    folder = Path(os.environ.get('GENSIM_DATA_DIR', '~/gensim-data'), name).expanduser()
    if not (path := folder / f'{name}.gz').is_file():
        # gensim takes any folder of this name for a finished download, so that comes last.
        folder.parent.mkdir(parents=True, exist_ok=True)
        fetched = folder.with_name(f'{name}.{os.getpid()}.gz')
        download_url_to_file(f'{CATALOGUE}/{name}/{path.name}', str(fetched))
        folder.mkdir(exist_ok=True)
        fetched.replace(path)
    return path


def _text_rows(path: Path, words: set[str]) -> dict[str, np.ndarray]:
    # Parsing only the lines that are asked for takes seconds, where all would take minutes.
    with fileinput.hook_compressed(path, 'r', encoding='utf-8-sig') as file:
        lines = (line.strip().partition(' ') for line in file)
        rows = {word: numbers.split() for word, _, numbers in lines if word in words}
    return dict(zip(rows, np.array(list(rows.values()), dtype=np.float32), strict=True))


def read_word_table(source: str, words: set[str]) -> Any:
    """A table that holds at least those of ``words`` that ``source`` has."""
    path = Path(source).expanduser()
    if not path.is_file():
        if not re.fullmatch(r'[\w-]+', source):
            raise AnyShotError(f'The word vector file {path} does not exist.')
        try:
            if not source.startswith('glove-'):
                return _gensim('downloader', source).load(source)
            path = _downloaded_glove(source)
        except AnyShotError:
            raise
        except (ValueError, OSError) as error:
            raise AnyShotError(
                f'{source!r} is not a file, and could not be downloaded ({error}). Set the source '
                'of the class vectors to a local GloVe or word2vec file.'
            ) from error
    binary = _gensim('models', source).KeyedVectors if '.bin' in path.suffixes else None
    try:
        if binary:
            return binary.load_word2vec_format(str(path), binary=True)
        return _text_rows(path, words)
    except (ValueError, EOFError) as error:
        raise AnyShotError(
            f'{path} is not a word vector file ({error}). As text it must be UTF-8, with a word '
            'and as many numbers on every line, parted by spaces.'
        ) from error
