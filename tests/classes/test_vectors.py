import gzip
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, SHARED, needs_shared

from mmdet_anyshot.classes import ClassSplit, SentenceVectors, WordVectors, word_tables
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


def test_the_default_glove_downloads_once_without_gensim(tmp_path, monkeypatch):
    name = 'glove-wiki-gigaword-300'
    (tmp_path / 'site' / name).mkdir(parents=True)
    (served := tmp_path / 'site' / name / f'{name}.gz').write_bytes(
        gzip.compress(f'7 2\n{GLOVE}'.encode())
    )
    monkeypatch.setattr(word_tables, 'CATALOGUE', (tmp_path / 'site').as_uri())
    monkeypatch.setenv('GENSIM_DATA_DIR', str(tmp_path / 'kept'))
    monkeypatch.setitem(sys.modules, 'gensim', None)
    assert WordVectors(name)(NAMES).tolist() == EXPECTED
    served.unlink()
    assert WordVectors(name)(NAMES).tolist() == EXPECTED
    with pytest.raises(AnyShotError, match='could not be downloaded'):
        WordVectors('glove-absent-1')(NAMES)
    assert [path.name for path in (tmp_path / 'kept').iterdir()] == [name]


def test_where_gensim_is_needed_the_error_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, 'gensim', None)
    (tmp_path / 'v.bin').touch()
    for source in (str(tmp_path / 'v.bin'), 'word2vec-google-news-300'):
        with pytest.raises(AnyShotError, match='conda install -c conda-forge gensim'):
            WordVectors(source)(NAMES)


WITH_GENSIM = """
import json, site, sys
site.addsitedir(sys.argv[1])
import gensim.downloader, gensim.models
from mmdet_anyshot.classes import WordVectors
table = gensim.models.KeyedVectors.load_word2vec_format('glove.txt', no_header=True)
table.save_word2vec_format('v.bin.gz', binary=True)
gensim.downloader.load = {'word2vec-small-2': table}.__getitem__
print(json.dumps([WordVectors(s)(sys.argv[2:]).tolist() for s in ('v.bin.gz', 'word2vec-small-2')]))
"""


@pytest.mark.skipif(not shutil.which('micromamba'), reason='only conda-forge has gensim built')
def test_binary_files_and_other_names_with_conda_forges_gensim(glove, tmp_path):
    prefix = ROOT / '.conda'
    if not (prefix / 'ready').exists():
        python = f'python={(ROOT / ".python-version").read_text().strip()}'
        create = ['micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge']
        subprocess.run([*create, python, 'gensim'], check=True)
        (prefix / 'ready').touch()
    (packages,) = {path.resolve() for path in prefix.glob('lib/python*/site-packages')}
    command = [sys.executable, '-c', WITH_GENSIM, packages, *NAMES]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert json.loads(done.stdout) == [EXPECTED] * 2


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
