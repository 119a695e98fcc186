"""Pre-labels, after a labelling tool has had them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from mmdet_anyshot.apis.anyshot.label_output import FORMATS, LabelOutput
from mmdet_anyshot.collection import records
from mmdet_anyshot.collection.coco import coco_text
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.photos import find_photos
from mmdet_anyshot.collection.voc import voc_text
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features import FeatureCache

CLASSES = ['cat', 'dog']
CAT = Detection('cat', 0.91, (10.63, 20.49, 70.5, 80.77))
DOG = Detection('dog', 0.62, (120.31, 0.0, 200.0, 61.42))
OTHER = Detection('cat', 0.55, (90.2, 70.6, 110.7, 95.1))
GUESSES = {
    **{name: [CAT, DOG] for name in ('same', 'moved', 'added', 'deleted', 'renamed', 'emptied')},
    **{name: [] for name in ('blank', 'filled')},
}
EDITS = dict(
    moved=[replace(CAT, box=(13.63, 20.49, 73.5, 80.77)), DOG],
    added=[CAT, DOG, OTHER],
    deleted=[CAT],
    renamed=[replace(CAT, name='dog'), DOG],
    emptied=[],
    filled=[OTHER],
)


def as_found(boxes):
    return [PhotoDetections(f'{name}.png', 200, 100, found) for name, found in boxes.items()]


def prelabel(boxes, kind='yolo', out='pre'):
    out = f'{out}/found.json' if kind == 'coco' else out
    LabelOutput(out, kind, find_photos('photos'), overwrite=True).write(CLASSES, as_found(boxes))
    return out


def as_coco(boxes, number=float, scores=False):
    annotations = [
        dict(image_id=name, category_id=found.name, bbox=[*map(number, (x, y, r - x, b - y))])
        | (dict(score=found.score) if scores else {})
        for name, own in boxes.items()
        for found in reversed(own)
        for x, y, r, b in [found.box]
    ]
    images = [dict(id=name, file_name=f'{name}.png') for name in boxes]
    categories = [dict(id=name, name=name) for name in CLASSES]
    return {'tool/all.json': dict(images=images, categories=categories, annotations=annotations)}


def as_voc(boxes, number):
    item = (
        '<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>'
        '<ymax>{}</ymax></bndbox></object>'
    )
    items = {n: (item.format(d.name, *map(number, d.box)) for d in own) for n, own in boxes.items()}
    return {f'tool/{n}.xml': f'<annotation>{"".join(own)}</annotation>' for n, own in items.items()}


def as_yolo(boxes, decimals):
    def row(found):
        x, y, r, b = found.box
        shares = (x + r) / 400, (y + b) / 200, (r - x) / 200, (b - y) / 100
        return f'{int(found.name == "cat")} {" ".join(f"{s:.{decimals}f}" for s in shares)}\n'

    files = {f'tool/{name}.txt': ''.join(map(row, own)) for name, own in boxes.items()}
    return files | {'tool/classes.txt': 'dog\ncat\n'}


TOOLS = {
    'coco': as_coco,
    'coco with scores': lambda boxes: as_coco(boxes, scores=True),
    'coco rounded': lambda boxes: as_coco(boxes, round),
    'coco cut': lambda boxes: as_coco(boxes, int),
    'voc from 0': lambda boxes: as_voc(boxes, int),
    'voc from 1': lambda boxes: as_voc(boxes, lambda at: round(at) + 1),
    'voc with decimals': lambda boxes: as_voc(boxes, float),
    'yolo 3': lambda boxes: as_yolo(boxes, 3),
    'yolo 6': lambda boxes: as_yolo(boxes, 6),
}


@pytest.fixture(autouse=True)
def _photos(make):
    make(*(f'photos/{name}.png' for name in GUESSES))


def box_counts(collection):
    return {Path(photo.name).stem: len(photo.boxes) for photo in collection.photos}


CHECKED = {name: len(boxes) for name, boxes in EDITS.items()}


@pytest.mark.parametrize('tool', TOOLS)
def test_only_edited_photos_count_after_an_export_elsewhere(make, tool):
    prelabel(GUESSES)
    FeatureCache().shrink_to(0)
    make(files=TOOLS[tool](GUESSES | EDITS))
    read = read_collection('photos', boxes='tool')
    assert box_counts(read) == CHECKED and read.unlisted == ['blank.png', 'same.png']
    assert "still a model's guesses: 2 photos" in read.notes[0]
    drawn = [box.corners for box in read.photos[0].boxes if not box.model_labelled]
    assert drawn == [pytest.approx(OTHER.box, abs=2)]


@pytest.mark.parametrize('kind', FORMATS)
def test_the_record_travels_with_the_output(make, kind):
    out = prelabel(GUESSES, kind)
    edited = Path(prelabel(GUESSES | EDITS, kind, 'edited'))
    for file in [edited] if kind == 'coco' else edited.glob('[a-z]*.*'):
        shutil.copy(file, 'pre')
    shutil.rmtree('.state')
    shutil.move('pre', 'sent')
    assert box_counts(read_collection('photos', boxes=out.replace('pre', 'sent'))) == CHECKED


def test_guesses_leave_the_tags_and_checked_takes_them_all(make):
    prelabel(GUESSES)
    make(files={'tags.csv': 'image,cat\nsame.png,1\nblank.png,\n'})
    read = read_collection('photos', 'tags.csv', 'pre')
    assert read.classes == ['cat'] and box_counts(read) == dict(same=0, blank=0)
    assert [photo.tags.tolist() for photo in read.photos] == [[-1], [1]]
    with pytest.raises(AnyShotError, match=r'8 photos.*--checked'):
        read_collection('photos', boxes='pre')
    assert sum(box_counts(read_collection('photos', boxes='pre', checked=True)).values()) == 12


def test_every_run_is_remembered_by_the_content_of_a_photo(make):
    prelabel(dict(same=[CAT]))
    prelabel(dict(same=[DOG]))
    Path('photos/same.png').rename('photos/new name.png')
    make(files=as_coco({'new name': [CAT], 'added': [OTHER]}))
    assert box_counts(read_collection('photos', boxes='tool')) == dict(added=1)


def test_an_emptied_file_is_not_an_earlier_runs_nothing():
    prelabel(dict(same=[CAT], emptied=[]))
    prelabel(dict(same=[CAT], emptied=[DOG], added=[CAT]))
    Path('pre/emptied.txt').write_text('')
    Path('pre/added.txt').write_text('1 0.5 0.5 0.2 0.2\n')
    assert box_counts(read_collection('photos', boxes='pre')) == dict(added=1, emptied=0)


def test_a_person_and_a_model_may_both_find_nothing(make):
    prelabel(dict(same=[CAT], blank=[]))
    make(files=as_coco(dict(same=[replace(CAT, box=(12, 18, 69, 82))], blank=[])))
    assert box_counts(read_collection('photos', boxes='tool')) == dict(same=1, blank=0)


def test_all_outlines_are_one_object_and_still_a_guess(make):
    corners = ((20.5, 30.5), (40.5, 60.5), (55.5, 25.5))
    outlines = [[x, y, x + 9, y, x + 9, y + 9] for x, y in corners]
    prelabel(dict(same=[replace(CAT, outlines=outlines)]))
    (box,) = read_collection('photos', boxes='pre', checked=True).photos[0].boxes
    assert box.corners == pytest.approx((20.5, 25.5, 64.5, 69.5))
    parts = [replace(CAT, box=(x, y, x + 9, y + 9)) for x, y in corners]
    for shapes in ([replace(CAT, box=box.corners)], parts):
        make(files=as_coco(dict(same=shapes, added=[DOG]), round))
        assert box_counts(read_collection('photos', boxes='tool')) == dict(added=1)


def test_without_a_record_scores_show_a_guess(make):
    found = as_found(dict(same=[CAT], blank=[], added=[CAT, replace(DOG, score=1)], moved=[CAT]))
    content = json.loads(coco_text(CLASSES, found))
    content['annotations'][-1]['bbox'][2] += 10
    make(files={'old.json': content})
    make(files={f'old/{photo.photo}.xml': voc_text(photo, signed=False) for photo in found[:3]})
    assert box_counts(read_collection('photos', boxes='old.json')) == dict(added=2, moved=1)
    assert box_counts(read_collection('photos', boxes='old')) == dict(added=2)


def test_the_oldest_guesses_make_room(make, monkeypatch):
    prelabel(dict(same=[CAT]), out='first')
    monkeypatch.setattr(records, 'MAX_BYTES', 0)
    prelabel(dict(moved=[DOG]))
    make(files=as_coco(dict(same=[CAT], moved=[DOG])))
    assert box_counts(read_collection('photos', boxes='tool')) == dict(same=1)
