"""Which photo a label reaches, and which source wins."""

import pytest

from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.pairing import Mention, PhotoIndex
from mmdet_anyshot.collection.photos import find_photos
from mmdet_anyshot.errors import AnyShotError

ROW = '0 .5 .5 .2 .4\n'


def tags_of(read):
    return {photo.name: photo.tags.tolist() for photo in read.photos}


def box_counts(read):
    return {photo.name: len(photo.boxes) for photo in read.photos}


@pytest.mark.parametrize(
    ('listed', 'photos'),
    [
        (['1.JPG', '1', 'East/1.jpg', 'East\\images\\1.jpg'], ['1.jpg'] * 4),
        (['1.png', 'val/1.jpg', 'West/1.jpg', 'other/1.jpg', 'other/2.jpg'], [None] * 5),
        (['D:\\old\\1.jpg', 'https://a.example/old/sub/2.jpg'], ['1.jpg', 'sub/2.jpg']),
        (['/gone/West/1.jpg'], [None]),
        (['/gone/val/1.jpg'], [None]),
        (['/gone/North/1.jpg', '/gone/East/sub/2.jpg'], [None, 'sub/2.jpg']),
        (['/gone/a/1.jpg', '/gone/b/1.jpg'], [None, None]),
        (['e\u0301te\u0301\xa01.jpg'], ['été 1.jpg']),
        (['2.jpg'], ['sub/2.jpg']),
        (['2.jpg', 'sub/2.jpg'], [None, 'sub/2.jpg']),
        (['%C3%A9t%C3%A9%201.jpg', '/data/upload/3/0a1b2c3d-1.jpg'], ['été 1.jpg', '1.jpg']),
        (['/data/local-files/?d=East/1.jpg', '0a1b2c3d__été_1'], ['1.jpg', 'été 1.jpg']),
        (['0a1b2c3d-1.jpg', 'ffffffff-1.jpg'], [None, None]),
        (['20240131-1.jpg'], [None]),
    ],
)
def test_a_name_reaches_its_own_photo_or_is_reported(make, listed, photos):
    make('East/1.jpg', 'East/sub/2.jpg', 'East/été 1.jpg', 'West/1.jpg')
    labels, mentions = Labels(), [Mention(name, 'here') for name in listed]
    assert PhotoIndex(find_photos('East')).pair(mentions, labels) == photos
    assert list(labels.problems) == [n for n, p in zip(listed, photos, strict=True) if not p]


def test_labels_stay_within_their_part_of_a_data_set(make):
    files = {'labels/classes.txt': 'cat', 'labels/train/1.txt': ROW}
    files['labels/val/1.txt'] = ROW + '0 .2 .2 .1 .1'
    make('images/train/1.jpg', 'images/val/1.jpg', files=files)
    read = read_collection('images/val', boxes='labels')
    assert box_counts(read) == {'1.jpg': 2} and not read.problems
    assert 'another part of the data set: 1 label' in read.notes[0]
    assert box_counts(read_collection('images', boxes='labels/val')) == {'val/1.jpg': 2}
    assert box_counts(read_collection('.', boxes='.'))['images/train/1.jpg'] == 1
    with pytest.raises(AnyShotError, match='another part'):
        read_collection('images/val', boxes='labels/train')


def test_no_label_file_vanishes(make):
    files = {'classes.txt': 'cat', 'classes.jpg.txt': ROW, 'gone.txt': ROW, 'notes.txt': 'Hello'}
    make('photos/classes.jpg', files={f'labels/{name}': text for name, text in files.items()})
    read = read_collection('photos', boxes='labels')
    assert box_counts(read) == {'classes.jpg': 1} and list(read.problems) == ['gone']


def test_a_voc_file_of_another_suffix_is_reported(make):
    xml = '<annotation><filename>{}</filename></annotation>'
    files = {'voc/a.xml': xml.format('a.png'), 'voc/b.xml': xml.format('stale.jpg')}
    make('photos/a.jpg', 'photos/b.jpg', files=files | {'t.csv': 'image,tags\nb.jpg,cat'})
    read = read_collection('photos', 't.csv', 'voc')
    assert list(tags_of(read)) == ['b.jpg'] and list(read.problems) == ['a.png']


def test_folders_combine_with_a_table_and_boxes_which_win(make):
    names = ('fox/1', 'fox/2', 'fox/3', 'fox/4', 'owl/5', 'Unlabeled/6', 'not_fox/7', 'unsorted/8')
    files = {'t.csv': 'image,tags\n2.jpg,owl', 'y/classes.txt': 'owl\nfox', 'y/3.txt': ROW}
    files |= {'y/4.txt': '', 'y/1.txt': '1 .5 .5 .1 .1'}
    make(*(f'photos/{name}.jpg' for name in names), files=files)
    read = read_collection('photos', 't.csv', 'y')
    assert read.classes == ['fox', 'owl'] and read.unlisted == ['unsorted/8.jpg']
    fox, owl, none = [1, 0], [0, 1], [0, 0]
    assert list(tags_of(read).values()) == [none, fox, owl, owl, fox, none, owl]
    assert any("overrules the folder: 2 photos ('fox/2.jpg', 'fox/3.jpg')" in n for n in read.notes)


def test_folders_of_places_are_no_classes_beside_a_table(make):
    make('photos/east/1.jpg', 'photos/west/2.jpg', files={'t.csv': 'image,tags\n1.jpg,fox'})
    read = read_collection('photos', 't.csv')
    assert tags_of(read) == {'east/1.jpg': [1]} and "'east', 'west'" in read.notes[0]


def test_a_photo_without_a_yolo_file(make):
    make('images/a.jpg', 'images/b.jpg', files={'labels/a.txt': ROW, 'data.yaml': 'names: [cat]'})
    half, finished = {'a.jpg': [1]}, {'a.jpg': [1], 'b.jpg': [0]}
    assert tags_of(read_collection('images', boxes='labels')) == half
    assert tags_of(read_collection('images', boxes='labels', unlabelled='empty')) == finished
    make(files={'data.yaml': 'train: images\nval: images\nnames: [cat]'})
    assert tags_of(read_collection('images', boxes='labels')) == finished
    make('images/c.jpg')
    with pytest.raises(AnyShotError, match=r'no file for 2 .*--unlabelled empty'):
        read_collection('images', boxes='labels')
    assert tags_of(read_collection('images', boxes='labels', unlabelled='unknown')) == half
