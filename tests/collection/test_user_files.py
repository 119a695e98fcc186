import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mmdet_anyshot.apis.anyshot.label_output import FORMATS, LabelOutput
from mmdet_anyshot.collection import labels as label_module
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.photos import UnreadablePhoto, find_photos, photo_size, read_photo
from mmdet_anyshot.errors import AnyShotError

NAMES = ['a.jpg', 'b.png', 'x/same.jpg', 'y/same.jpg']


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp('photos')
    for name in [*NAMES, '.hidden/a.jpg', '__MACOSX/._a.jpg']:
        (root / name).parent.mkdir(exist_ok=True)
        Image.new('RGB', (200, 100)).save(root / name)
    return root


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def tags_of(collection):
    return {photo.name: photo.tags.tolist() for photo in collection.photos}


@pytest.mark.parametrize(
    'table',
    [
        'image,tags\na.jpg,cat;red fox\nb.png,\nx/same.jpg,cat\n',
        '\ufeffImage, Tags\r\n\r\nA.JPG, cat ; red fox;\r\nb.png\r\nx\\same.jpg, CAT \r\n,\r\n',
        'file,label\na.jpg,cat\nx/same.jpg,Cat\nb.png,\na.jpg,red fox\na.jpg,Red_Fox\u200b\n',
        'image;tags\na;cat;red fox\nb;\nC:\\photos\\x\\same.jpg;cat\n',
        'sep=,\nid,image,tags,notes\n1,a.jpg,"cat, red fox",hi\n2,b.png,,\n3,x/same.jpg,cat,\n',
        'a.jpg\tcat;red fox\nb.png\t\n./x/same.jpg\tcat\n',
        'My photos,\n\nimage,tags\na.jpg,cat;red fox\nb.png,none\nx/same.jpg,cat\n',
        'image,red fox,cat\na.jpg,1,1\nb.png,0,0\nx/same.jpg,0,1\n',
        ',image,cat,red fox\n0,a.jpg,TRUE,1.0\n1,b.png,no,0.0\n2,x/same.jpg,x,FALSE\n',
    ],
)
def test_every_kind_of_table_gives_the_same_tags(folder, tmp_path, table):
    read = read_collection(folder, written(tmp_path / 'tags.csv', table))
    assert read.classes == ['cat', 'red fox'] and read.unlisted == ['y/same.jpg']
    assert tags_of(read) == {'a.jpg': [1, 1], 'b.png': [0, 0], 'x/same.jpg': [1, 0]}
    assert not read.problems


def test_a_blank_mark_is_unknown_and_a_missing_photo_is_reported(folder, tmp_path):
    table = 'image,cat,dog\na.jpg,,1\nb.png,0\ngone.jpg,1,1\nz/same.jpg,1,1\n'
    read = read_collection(
        folder, written(tmp_path / 'tags.csv', table.replace('z/same', 'z/other'))
    )
    assert tags_of(read) == {'a.jpg': [-1, 1], 'b.png': [0, -1]}
    assert 'line 4' in read.problems['gone.jpg']


@pytest.mark.parametrize(
    ('table', 'message'),
    [
        ('image,tags\nsame.jpg,cat\n', "line 2: 'same.jpg' could be any of"),
        ('image,cat,dog\na.jpg,1,2\n', "line 2: the column 'dog' holds '2'"),
        ('image,cat\na.jpg,1\na.jpg,0\n', 'line 3: a.jpg has both 1 and 0'),
        ('image,tags\na.jpg,"cat\nb.png,dog\n', 'line 2: a quote is not closed'),
        ('image,tags,notes\na.jpg,cat,dog,fine\n', 'line 2 has more cells'),
        ('image,tags\n,cat\n', 'line 2 names no photo'),
        ('image,tags\nq.jpg,cat\n', 'lists none of the photos'),
        ('a.jpg,1,0\nb.png,0,1\n', 'add a first line'),
        ('', 'not a table of tags'),
        ('image,tags\na.jpg,chat\n'.encode('utf-16'), 'not UTF-8'),
    ],
)
def test_a_bad_table_is_named_with_its_place(folder, tmp_path, table, message):
    with pytest.raises(AnyShotError, match=f'tags.csv.*{message}'):
        read_collection(folder, written(tmp_path / 'tags.csv', table))


def test_too_many_classes_are_refused(folder, tmp_path):
    tags = ';'.join(f'c{n}' for n in range(label_module.MAX_CLASSES + 1))
    with pytest.raises(AnyShotError, match='limit of 2000 classes'):
        read_collection(folder, written(tmp_path / 'tags.csv', f'image,tags\na.jpg,{tags}'))


def test_folders_are_classes(folder):
    read = read_collection(folder)
    assert list(find_photos(folder)) == NAMES and read.unlisted == ['a.jpg', 'b.png']
    assert (read.classes, tags_of(read)) == (['x', 'y'], {NAMES[2]: [1, 0], NAMES[3]: [0, 1]})


def test_train_and_val_folders_are_not_taken_for_classes(tmp_path):
    for name in ('train/cat/a.jpg', 'val/cat/b.jpg'):
        written(tmp_path / name, '')
    with pytest.raises(AnyShotError, match='look like parts of a data set'):
        read_collection(tmp_path)
    assert read_collection(tmp_path / 'train').classes == ['cat']


corners = st.tuples(
    st.integers(0, 90), st.integers(0, 40), st.integers(100, 199), st.integers(50, 99)
)


@pytest.mark.parametrize('kind', FORMATS)
@given(
    boxes=st.lists(
        st.tuples(st.sampled_from(['<a> & b', 'chât']), corners), min_size=1, unique=True
    )
)
def test_what_detect_writes_reads_back(folder, tmp_path_factory, kind, boxes):
    out = tmp_path_factory.mktemp(kind) / ('boxes.json' if kind == 'coco' else 'boxes')
    found = [Detection(name, 0.5, box) for name, box in boxes]
    photos = [PhotoDetections(name, 200, 100, found * (name == NAMES[3])) for name in NAMES]
    LabelOutput(out, kind, find_photos(folder)).write(['chât', '<a> & b'], photos)
    read = read_collection(folder, boxes=out, checked=True)
    assert [len(photo.boxes) for photo in read.photos] == [0, 0, 0, len(boxes)]
    again = [(read.classes[b.label], tuple(map(round, b.corners))) for b in read.photos[3].boxes]
    assert again == boxes


def test_yolo_boxes_outlines_and_yaml_names(folder, tmp_path):
    written(tmp_path / 'data.yaml', 'names:\n  0: no\n  3: cat\n')
    written(
        tmp_path / 'labels/a.txt', '3 0.5 0.5 0.2 0.4\n\n0 0.1 0.2 0.3 0.2 0.2 0.9\n0 0.5 0.5 0 0\n'
    )
    read = read_collection(folder, boxes=tmp_path / 'labels')
    assert read.classes == ['cat', 'no'] and 'line 4' in read.skipped_boxes[0]
    found = [box.corners for box in read.photos[0].boxes]
    np.testing.assert_allclose(found, [[80, 30, 120, 70], [20, 20, 60, 90]])


def coco(**changes):
    image = dict(id=1, file_name='a.jpg', width=200, height=100) | changes.pop('image', {})
    box = dict(image_id=1, category_id=7, bbox=[1, 2, 3, 4]) | changes
    return json.dumps(dict(images=[image], categories=[dict(id=7, name='Cat ')], annotations=[box]))


@pytest.mark.parametrize(
    ('files', 'message'),
    [
        ({'c.json': coco(image=dict(width=100, height=200))}, 'EXIF rotation'),
        ({'c.json': coco(category_id=8)}, 'annotation 1 is not a box of a listed'),
        ({'c.json': coco(bbox=[0, 0, float('nan'), 1])}, 'annotation 1'),
        ({'c.json': '[]'}, 'not COCO JSON'),
        ({'a.xml': '<annotation><object>'}, 'a.xml is not VOC XML'),
        ({'a.xml': '<annotation><object><name>c</name></object></annotation>'}, 'object 1'),
        ({'a.txt': '0 .5 .5 .1 .1'}, 'no class names'),
        ({'a.txt': '0 50 50 10 10', 'classes.txt': 'cat'}, 'line 1: .* shares of the photo'),
        ({'a.txt': '1 .5 .5 .1 .1', 'classes.txt': 'cat'}, 'line 1: class 1 has no name'),
        ({'a.txt': '0 0,5 0,5 0,1 0,1', 'classes.txt': 'cat'}, 'line 1 is not'),
    ],
)
def test_bad_boxes_are_named_with_their_place(folder, tmp_path, files, message):
    for name, text in files.items():
        written(tmp_path / name, text)
    with pytest.raises(AnyShotError, match=message):
        read_collection(folder, boxes=tmp_path)


def test_tags_and_boxes_each_speak_only_of_their_own_classes(folder, tmp_path):
    tags = written(tmp_path / 'tags.csv', 'image,tags\nb.png,dog\n')
    read = read_collection(folder, tags, written(tmp_path / 'c.json', coco()))
    assert (read.classes, tags_of(read)) == (['Cat', 'dog'], {'a.jpg': [1, -1], 'b.png': [-1, 1]})


UPRIGHT = np.kron(np.array([[0, 60, 120], [180, 240, 255]], np.uint8), np.ones((16, 16), np.uint8))


def assert_read_upright(path):
    image, size = read_photo(path)
    assert size == photo_size(path) == image.size == (48, 32)
    assert np.abs(np.asarray(image, int)[..., 1] - UPRIGHT).mean() < 3


@pytest.mark.parametrize('suffix', ['jpg', 'png', 'webp', 'tif'])
@pytest.mark.parametrize(('orientation', 'turns'), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_photos_are_read_as_displayed(tmp_path, suffix, orientation, turns):
    exif, path = Image.Exif(), tmp_path / f'photo.{suffix}'
    exif[274] = orientation
    Image.fromarray(np.rot90(UPRIGHT, turns)).save(path, exif=exif)
    assert_read_upright(path)


def test_a_turned_heic_is_turned_once():
    # UPRIGHT with orientation 6. It is stored, as the reader's library cannot write HEIC.
    assert_read_upright(Path(__file__).with_name('turned.heic'))


@pytest.mark.parametrize(
    ('name', 'image'),
    [
        ('16.png', Image.fromarray(UPRIGHT.astype(np.uint16) * 257)),
        ('12.tif', Image.fromarray(UPRIGHT.astype(np.uint16) * 16)),
        ('float.tif', Image.fromarray(UPRIGHT / np.float32(255))),
        ('cmyk.jpg', Image.fromarray(UPRIGHT).convert('CMYK')),
        ('palette.gif', Image.fromarray(UPRIGHT).convert('P')),
        ('black on clear.png', Image.fromarray(np.dstack([0 * UPRIGHT, 255 - UPRIGHT]))),
    ],
)
def test_every_mode_gives_the_same_rgb(tmp_path, name, image):
    image.save(tmp_path / name)
    pixels = np.asarray(read_photo(tmp_path / name)[0], int)
    assert pixels.shape == (32, 48, 3) and np.abs(pixels - UPRIGHT[..., None]).mean() < 2


def test_a_large_photo_comes_shrunk_and_a_huge_or_cut_one_is_refused(tmp_path):
    Image.new('L', (8660, 5773)).save(tmp_path / 'large.jpg')
    image, size = read_photo(tmp_path / 'large.jpg', min_pixels=150_000)
    assert size == (8660, 5773) and 150_000 <= image.width * image.height < 600_000
    Image.new('1', (20_000, 10_000)).save(tmp_path / 'huge.png')
    written(tmp_path / 'cut.jpg', (tmp_path / 'large.jpg').read_bytes()[:5000])
    for name, message in (('huge.png', 'exceeds limit'), ('cut.jpg', 'not a readable photo')):
        with pytest.raises(UnreadablePhoto, match=f'{name}.*{message}'):
            read_photo(tmp_path / name)
