import pytest
from helpers import SHARED, needs_shared

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names
from mmdet_anyshot.errors import AnyShotError


@pytest.mark.parametrize(
    ('name', 'novel'),
    [
        ('voc_split1', ('bird', 'bus', 'cow', 'motorbike', 'sofa')),
        ('voc_split2', ('aeroplane', 'bottle', 'cow', 'horse', 'sofa')),
        ('voc_split3', ('boat', 'cat', 'motorbike', 'sheep', 'sofa')),
    ],
)
def test_voc_splits(name, novel):
    split = ClassSplit.of(name)
    assert (split.novel, len(split.base)) == (novel, 15)


def test_coco_splits_part_at_the_voc_classes():
    split = ClassSplit.of('coco_voc_novel')
    assert split.novel_labels == [*range(7), 8, *range(14, 20), 39, 56, 57, 58, 60, 62]
    assert ClassSplit.of('coco_voc_base').base == split.novel


def test_zero_shot_coco_splits_share_their_unseen_classes():
    splits = [ClassSplit.of(f'coco_{seen}-20') for seen in (20, 40, 60)]
    assert [len(split.base) for split in splits] == [20, 40, 60]
    assert {split.novel for split in splits} == {splits[0].novel}
    assert splits[0].novel[:4] == ('fire hydrant', 'parking meter', 'bear', 'zebra')


@needs_shared
@pytest.mark.parametrize(
    ('name', 'file'),
    [
        ('voc_15-5', 'voc/1505split'),
        ('voc_10-10-1', 'voc/1010split'),
        ('voc_10-10-2', 'voc/1010split-2'),
        ('voc_10-10-3', 'voc/1010split-3'),
        ('voc_5-15-1', 'voc/0515split'),
        ('voc_5-15-2', 'voc/0515split-2'),
        *((f'coco_{seen}-20', f'coco/{seen}seen') for seen in (20, 40, 60)),
    ],
)
def test_seen_classes_are_the_published_ones(name, file):
    published = (SHARED / f'zsd/seen_names/{file}.names').read_text().strip().splitlines()
    base = ClassSplit.of(name).base
    assert sorted(find_names(published, base)) == [[i] for i in range(len(base))]


def test_own_split_labels_base_first_and_survives_a_round_trip():
    split = ClassSplit.of(dict(base=['b', 'a'], novel=['c']))
    assert (split.classes, split.novel_labels) == (('b', 'a', 'c'), [2])
    assert ClassSplit.of((['b', 'a'], ['c'])) == split
    assert ClassSplit.of(ClassSplit.of('voc_split1').to_dict()) == ClassSplit.of('voc_split1')


@pytest.mark.parametrize(
    ('spec', 'message'),
    [
        (dict(base=['cat', 'dog'], novel=['Dog ']), "'Dog ' is in both"),
        (dict(base=['cat', 'Cat'], novel=[]), "repeats 'cat'"),
        (dict(base=[], novel=['cat']), 'no base class'),
        (dict(base='cat', novel=[]), 'list of names'),
        (dict(base=['cat']), 'A split is'),
        ('voc_split9', "no split named 'voc_split9'"),
    ],
)
def test_bad_splits_say_why(spec, message):
    with pytest.raises(AnyShotError, match=message):
        ClassSplit.of(spec)


def test_a_synonym_serves_only_when_the_name_itself_is_absent():
    assert find_names(['sofa', 'tvmonitor'], ['TV', 'couch', 'Sofa', 'sofa ']) == [[2, 3], [0]]
    assert find_names(['sofa', 'couch'], ['couch']) == [[], [0]]
