"""Tables and box files are read as meant, or refused with the cause."""

import zipfile

import pytest

from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.errors import AnyShotError


@pytest.fixture(autouse=True)
def _photos(make):
    make('photos/a.jpg', 'photos/b.jpg')


def table(path):
    read = read_collection('photos', path)
    assert not read.problems
    return read.classes, [photo.tags.tolist() for photo in read.photos]


def corners(place):
    return [box.corners for box in read_collection('photos', boxes=place).photos[0].boxes]


@pytest.mark.parametrize(
    ('text', 'classes'),
    [
        ('image,cap,label\na.jpg,1,1\nb.jpg,0,0', ['cap', 'label']),
        ('image,class1,class2\na.jpg,1,1\nb.jpg,0,0', ['class1', 'class2']),
        ('image,cat,picture\na.jpg,1,1\nb.jpg,0,0', ['cat', 'picture']),
        ("image,tags\na.jpg,\"['cat', 'dog']\"\nb.jpg,[]", ['cat', 'dog']),
        ('image,tags\na.jpg,["cat","dog"]\nb.jpg,nan', ['cat', 'dog']),
        ('image,choice\na.jpg,"{""choices"": [""cat"", ""dog""]}"\nb.jpg,', ['cat', 'dog']),
        ('image;tags\na.jpg;{cat,dog}\nb.jpg;No class', ['cat', 'dog']),
        ('filename, cat, dog, Unlabeled\na.jpg, 1, 1, 0\nb.jpg, 0, 0, 1', ['cat', 'dog']),
        ('image,cat,dog,none\na.jpg,x,x,\nb.jpg,,,x', ['cat', 'dog']),
        ('id,image,cat,dog,why\n1,a.jpg,1E+00,1.00,blurred\n2,b.jpg,0E+00,0,', ['cat', 'dog']),
        ('image,animals,remarks\na.jpg,cat;dog,blurred\nb.jpg,,dark', ['cat', 'dog']),
        ('image,cat,dog\na.jpg,1,1\nb.jpg,0,0\nTotal,1,1', ['cat', 'dog']),
        ('image_id,file_name,tags\n7,a.jpg,cat;dog\n8,b.jpg,', ['cat', 'dog']),
    ],
)
def test_tables(make, text, classes):
    make(files={'t.csv': text})
    assert table('t.csv') == (classes, [[1, 1], [0, 0]])


@pytest.mark.parametrize(
    ('name', 'text', 'message'),
    [
        ('t.csv', 'image,label\na.jpg,1\nb.jpg,0', 'Name the column after its class'),
        ('t.csv', 'image,kind,mood\na.jpg,cat,calm', 'not clear which'),
        ('t.csv', 'image,tags\na.jpg,"{""cat"": 0}"', 'line 2.*no plain list'),
        ('t.xlsx', 'image,tags', 'not a readable workbook'),
    ],
)
def test_unclear_tables_are_refused(make, name, text, message):
    make(files={name: text})
    with pytest.raises(AnyShotError, match=message):
        table(name)


def write_workbook(path, rows, merged):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c><v>{value}</v></c>'

    cells = ''.join(f'<row>{"".join(map(cell, row))}</row>' for row in rows)
    kinds = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships'
    link = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'
    parts = {
        '_rels/.rels': link.format(kinds, 'officeDocument', 'xl/workbook.xml'),
        'xl/_rels/workbook.xml.rels': link.format(kinds, 'worksheet', 'worksheets/1.xml'),
        'xl/workbook.xml': f'<workbook xmlns:r="{kinds}"><sheets><sheet name="Tags" r:id="r"/>'
        '</sheets></workbook>',
        'xl/worksheets/1.xml': f'<worksheet><sheetData>{cells}</sheetData><mergeCells>'
        f'<mergeCell ref="{merged}"/></mergeCells></worksheet>',
    }
    with zipfile.ZipFile(path, 'w') as book:
        for name, text in parts.items():
            book.writestr(name, text)


def test_a_workbook_with_a_title_numbers_and_merged_cells():
    rows = [['Survey'], ['image', 'cat', 'dog'], ['a.jpg', 0, 1], ['b.jpg', 1]]
    write_workbook('t.xlsx', rows, merged='C3:C4')
    assert table('t.xlsx') == (['cat', 'dog'], [[0, 1], [1, 1]])


@pytest.mark.parametrize(
    ('row', 'data'),
    [
        ('0 .8 .8 .2 .2 .75 .75 .85 .85', 'kpt_shape: [2, 2]\nnames: [cat]'),
        ('0 .8 .8 .2 .2 .75 .75 2 0 0 0', 'names: [cat]'),
        ('0 .7 .7 .9 .7 .9 .9 .7 .9', 'names: {0: cat}'),
    ],
)
def test_keypoints_are_no_outline(make, row, data):
    make(files={'labels/a.txt': row, 'pets.yml': data})
    assert corners('labels') == [pytest.approx((140, 70, 180, 90))]


@pytest.mark.parametrize(
    ('files', 'message'),
    [
        ({'data.yaml': 'names: cat'}, "names is the text 'cat'"),
        ({'data.yaml': 'names:\n- 0: cat'}, 'itself a list or a mapping'),
        ({'data.yaml': 'nc: 2\nnames: [cat dog]'}, 'nc is 2'),
        ({'data.yaml': 'names: [cat]', 'classes.txt': 'dog'}, 'number the classes differently'),
        ({'classes.txt': 'cat', 'labels/a.txt': '0 .8 .8 .2 .2 .75 .75 .85 .85'}, 'kpt_shape'),
    ],
)
def test_unclear_yolo_files_are_refused(make, files, message):
    make(files={'labels/a.txt': '0 .5 .5 .1 .1'} | files)
    with pytest.raises(AnyShotError, match=message):
        corners('labels')


def test_rotated_boxes_become_the_boxes_around_them(make):
    box = dict(image_id=1, category_id=1, bbox=[70, 40, 60, 20], attributes=dict(rotation=90))
    coco = dict(images=[dict(id=1, file_name='a.jpg')], categories=[dict(id=1, name='cat')])
    voc = (
        '<annotation><object><name>cat</name><bndbox><xmin>71</xmin><ymin>41</ymin><xmax>131</xmax>'
        '<ymax>61</ymax></bndbox><attributes><attribute><name>rotation</name><value>30</value>'
        '</attribute></attributes></object></annotation>'
    )
    make(files={'c.json': coco | dict(annotations=[box]), 'voc/a.xml': voc})
    assert corners('c.json') == [pytest.approx((90, 20, 110, 80))]
    assert corners('voc') == [pytest.approx((69.02, 26.34, 130.98, 73.66), abs=0.01)]


def test_labelme_shapes(make):
    shapes = [
        dict(shape_type='rectangle', points=[[30, 40], [10, 20]]),
        dict(shape_type='circle', points=[[50, 50], [53, 54]]),
        dict(shape_type='polygon', points=[[1, 1], [5, 1], [3, 4]], group_id=0),
        dict(shape_type='polygon', points=[[7, 7], [9, 7], [8, 9]], group_id=0),
        dict(shape_type='line', points=[[1, 1], [9, 9]]),
    ]
    content = dict(shapes=[s | dict(label='cat') for s in shapes], imagePath='..\\photos\\a.jpg')
    make(files={'labelme/a.json': content, 'labelme/b.json': dict(shapes=[])})
    assert corners('labelme') == [(10, 20, 30, 40), (45, 45, 55, 55), (1, 1, 9, 9)]
    read = read_collection('photos', boxes='labelme')
    assert 'shape 5' in read.notes[0] and read.photos[1].tags.tolist() == [0]
