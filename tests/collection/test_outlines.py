"""The outlines that people drew, in each format."""

import base64
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask

from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.listings import hull
from mmdet_anyshot.collection.outlines import from_mask
from mmdet_anyshot.errors import AnyShotError

TRIANGLE, OTHER = (20, 10, 60, 10, 20, 50), (100, 20, 120, 20, 120, 40)
BOX = (20, 10, 60, 10, 60, 50, 20, 50)


def read(make, files):
    make('photos/a.png', files=files)
    return read_collection('photos', boxes='boxes').photos[0].boxes


def coco(**annotation):
    content = dict(
        images=[dict(id=1, file_name='a.png')],
        categories=[dict(id=1, name='cat')],
        annotations=[dict(image_id=1, category_id=1, **annotation)],
    )
    return {'boxes/all.json': content}


def filled(outlines, height=100, width=200):
    parts = coco_mask.frPyObjects([list(one) for one in outlines], height, width)
    return coco_mask.decode(coco_mask.merge(parts))


@pytest.mark.parametrize(
    ('segmentation', 'outlines'),
    [
        ([TRIANGLE, OTHER], (TRIANGLE, OTHER)),
        ([TRIANGLE, [1, 2, 3, 4]], (TRIANGLE,)),
        (TRIANGLE, (TRIANGLE,)),
        ([BOX + BOX[:2]], ()),
        ([[]], ()),
        (None, ()),
    ],
)
def test_coco_polygons(make, segmentation, outlines):
    (box,) = read(make, coco(bbox=[20, 10, 40, 40], segmentation=segmentation))
    assert box.outlines == outlines


def test_coco_masks_in_both_encodings(make):
    mask = np.zeros((100, 200), np.uint8, order='F')
    mask[10:30, 5] = mask[40, 7] = 1
    runs = [510, 20, 210, 1, 19259]
    for counts in (runs, coco_mask.encode(mask)['counts'].decode()):
        (box,) = read(make, coco(segmentation=dict(size=[100, 200], counts=counts)))
        assert (filled(box.outlines) == mask).all()
        assert box.corners == pytest.approx((5, 10, 8, 41), abs=0.25)
    with pytest.raises(AnyShotError, match=r'annotation 1.*do not fill'):
        read(make, coco(segmentation=dict(size=[100, 200], counts=runs[:-1])))


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 15)), min_size=1, max_size=16))
def test_outlines_enclose_just_the_pixels_of_a_mask(tops):
    mask = np.zeros((12, 16), np.uint8)
    for top, column in tops:
        mask[top:, column] = 1
    assert (filled(from_mask(mask), 12, 16) == mask).all()


def test_yolo_outlines_come_in_pixels(make):
    rows = '0 .1 .1 .3 .1 .1 .5\n0 .5 .5 .2 .2\n0 .1 .6 .3 .6 .3 .9 .1 .9\n'
    outlined, *plain = read(make, {'boxes/a.txt': rows, 'boxes/classes.txt': 'cat'})
    assert outlined.outlines == (pytest.approx(TRIANGLE),)
    assert [box.outlines for box in plain] == [(), ()]


def test_outlines_that_span_a_box_of_their_class_are_its_own(make):
    boxes = '0 .5 .5 .2 .2\n0 .5 .5 .8 .8\n'
    first, second, small = '.4 .4 .5 .4 .4 .5', '.6 .6 .5 .6 .6 .5', '.1 .1 .3 .1 .1 .5'
    rows = f'{boxes}0 {first}\n0 {second}\n0 {small}\n1 .4 .4 .6 .4 .4 .6\n'
    boxes = read(make, {'boxes/a.txt': rows, 'boxes/classes.txt': 'cat\ndog'})
    assert [len(box.outlines) for box in boxes] == [2, 0, 1, 1]
    assert boxes[0].corners == pytest.approx((80, 40, 120, 60))


def test_labelme_polygons_circles_and_masks(make):
    def shape(kind, points, **more):
        return dict(
            label='cat', shape_type=kind, points=np.reshape(points, (-1, 2)).tolist(), **more
        )

    Image.fromarray(np.tri(10, dtype=np.uint8)).save(png := io.BytesIO(), 'PNG')
    shapes = [
        shape('polygon', TRIANGLE, group_id=1),
        shape('polygon', OTHER, group_id=1),
        shape('circle', [150, 50, 170, 50]),
        shape('mask', [70, 60, 79, 69], mask=base64.b64encode(png.getvalue()).decode()),
        shape('rectangle', [1, 2, 30, 40]),
    ]
    group, circle, mask, rectangle = read(make, {'boxes/a.json': dict(shapes=shapes)})
    assert group.outlines == (TRIANGLE, OTHER) and rectangle.outlines == ()
    assert hull(circle.outlines[0]) == pytest.approx((130, 30, 170, 70))
    assert filled(circle.outlines).sum() == pytest.approx(np.pi * 400, rel=0.02)
    assert (filled(mask.outlines)[60:70, 70:80] == np.tri(10)).all()
