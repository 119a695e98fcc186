import gensim.downloader
import numpy as np
import pytest
from gensim.models import KeyedVectors
from helpers import SHARED, needs_shared

from mmdet_anyshot.classes import ClassSplit, SentenceVectors, WordVectors
from mmdet_anyshot.errors import AnyShotError

GLOVE = 'hot 1 0\ndog 0 2\ntv 3 3\ndining 2 0\ntable 0 4\nteddy_bear 7 7\nnothing 0 0\n'
NAMES = ['Dog', 'hot dog', 'tvmonitor', 'diningtable', 'teddy bear']
EXPECTED = [[0, 2], [0.5, 1], [3, 3], [1, 2], [7, 7]]


@pytest.fixture
def glove(tmp_path):
    (tmp_path / 'glove.txt').write_text(GLOVE)
    return str(tmp_path / 'glove.txt')


@pytest.mark.parametrize(
    'content', [GLOVE, GLOVE + ' \n\n', '7 2\n' + GLOVE, '\ufeff' + GLOVE.replace('\n', '\r\n')]
)
def test_text_files(tmp_path, content):
    (tmp_path / 'v.txt').write_bytes(content.encode())
    assert WordVectors(str(tmp_path / 'v.txt'))(NAMES).tolist() == EXPECTED


def test_binary_files_and_download_names(glove, tmp_path, monkeypatch):
    table = KeyedVectors.load_word2vec_format(glove, no_header=True)
    table.save_word2vec_format(str(tmp_path / 'v.bin.gz'), binary=True)
    assert WordVectors(str(tmp_path / 'v.bin.gz'))(NAMES).tolist() == EXPECTED
    monkeypatch.setattr(gensim.downloader, 'load', {'glove-small-2': table}.__getitem__)
    assert WordVectors('glove-small-2')(NAMES).tolist() == EXPECTED


@pytest.mark.parametrize(('name', 'word'), [('hot wombat', 'wombat'), ('nothing', 'nothing')])
def test_an_unknown_or_zero_word_is_named(glove, name, word):
    with pytest.raises(AnyShotError, match=f"no vector for '{word}'"):
        WordVectors(glove)([name])


def test_a_missing_file_is_named():
    with pytest.raises(AnyShotError, match=r'no/glove\.txt does not exist'):
        WordVectors('no/glove.txt')(['dog'])


@needs_shared
def test_glove_gives_the_published_similarities():
    split = ClassSplit.of('voc_split1')
    source = WordVectors(str(SHARED / 'glove_coco_classes.txt'))
    weights = np.exp(source(['bird'])[0].astype(float) @ source(split.base).T)
    shares = dict(zip(split.base, weights / weights.sum(), strict=True))
    assert (shares['cat'], shares['dog']) == pytest.approx((0.687, 0.285), abs=1e-3)


def test_sentence_vectors_take_any_phrase():
    vectors = SentenceVectors()(['tvmonitor', 'television set', 'a small brown horse', 'pony'])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(5, abs=1e-3)
    assert (vectors @ vectors.T - 99 * np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]
    with pytest.raises(AnyShotError, match='cannot read'):
        SentenceVectors()(['\U0001f993'])
