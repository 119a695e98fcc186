import numpy as np
import pytest
from helpers import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st

from mmdet_anyshot.classes import APYAttributes, ClassSplit, RandomVectors, TableVectors
from mmdet_anyshot.classes.energy import energy_score, propose_splits
from mmdet_anyshot.classes.prototypes import build_source, fit_reduction
from mmdet_anyshot.errors import AnyShotError


def table(tmp_path, rows, names='cat\npotted plant\n'):
    (tmp_path / 'table.txt').write_bytes(rows.encode())
    (tmp_path / 'names.txt').write_text(names)
    return TableVectors(file=str(tmp_path / 'table.txt'), names_file=str(tmp_path / 'names.txt'))


@pytest.mark.parametrize('rows', ['1 0\n0.5 2', '\ufeff1\t0\r\n\r\n 5e-1  2 \r\n\r\n'])
def test_table_rows_are_found_by_name(tmp_path, rows):
    assert table(tmp_path, rows)(['pottedplant', 'Cat']).tolist() == [[0.5, 2], [1, 0]]


@pytest.mark.parametrize(
    ('rows', 'message'),
    [
        ('1 0\n0,5 2', 'line 2'),
        ('1 0\n2', 'line 2'),
        ('1 0', 'has 1 rows'),
        ('0 0\n1 1', 'not all zeros'),
    ],
)
def test_bad_tables_say_where(tmp_path, rows, message):
    with pytest.raises(AnyShotError, match=message):
        table(tmp_path, rows)(['cat'])


def test_apy_objects_are_averaged_over_files(tmp_path):
    (tmp_path / 'a.txt').write_text('1.jpg horse 1 2 3 4 1 0 1\n2.jpg cat 1 2 3 4 0 1 0\n')
    (tmp_path / 'b.txt').write_text('3.jpg horse 5 6 7 8 1 1 0\n')
    source = APYAttributes([str(tmp_path / 'a.txt'), str(tmp_path / 'b.txt')])
    assert source(['cat', 'horse']).tolist() == [[0, 1, 0], [1, 0.5, 0.5]]


def test_one_hot_knows_only_the_seen_classes():
    source = build_source(dict(type='OneHotVectors'), ['a', 'b'])
    assert source(['b', 'a']).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(AnyShotError, match="'c'"):
        source(['c'])


def test_random_vectors_depend_on_the_name_alone():
    both = RandomVectors(4)(['a', 'b'])
    assert both[1].tolist() == RandomVectors(4)(['b'])[0].tolist() != both[0].tolist()


@given(st.integers(0, 999), st.integers(2, 8))
def test_w2vr_mirrors_the_inner_products_of_attributes(seed, classes):
    rng = np.random.default_rng(seed)
    words, attributes = rng.normal(size=(classes, 30)), rng.random((classes, 12))
    reduced = words @ fit_reduction(words, attributes, None)
    assert reduced @ reduced.T == pytest.approx(attributes @ attributes.T)
    with pytest.raises(AnyShotError, match=f'rank {classes}'):
        fit_reduction(words, attributes, classes + 1)


def test_energy_by_hand():
    vectors = np.array([[2.0, 0], [0, 1], [3, 4], [-1, 0]])
    assert energy_score(vectors, [2, 3]) == pytest.approx((0.8 + 0) / 2)
    (low, lowest), (high, _) = propose_splits(vectors, unseen=1, count=2)
    assert (low, lowest, high) == (0, [3], pytest.approx(0.8))


@needs_shared
def test_energies_match_the_paper_and_the_exhaustive_search():
    source = TableVectors(
        file=str(SHARED / 'zsd/attributes/voc.txt'), names_file=str(SHARED / 'zsd/voc.names')
    )
    splits = [ClassSplit.of(name) for name in ('voc_10-10-1', 'voc_10-10-3')]
    vectors = source(splits[0].classes)
    assert [energy_score(vectors, s.novel_labels) for s in splits] == pytest.approx(
        [0.84261, 0.5665], abs=1e-5
    )
    assert [e for e, _ in propose_splits(vectors, 10, 2)] == pytest.approx([0.183, 0.853], abs=1e-3)
