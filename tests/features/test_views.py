import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mmdet_anyshot.features.views import View, token_resize


def test_a_photo_becomes_whole_patches_of_its_own_shape():
    assert token_resize((4000, 3000), 768, 14) == ((32 * 14, 24 * 14), 'area')
    assert token_resize((5000, 1), 768, 14)[0][1] == 14
    assert token_resize((40, 30), 768, 14)[1] == 'bilinear'


def test_a_crop_maps_pixels_and_boxes_alike():
    view, half_size = View((200, 100), (100, 20, 180, 60)), Image.new('L', (100, 50))
    half_size.paste(255, (60, 15, 70, 25))
    crop = view.cut(half_size)
    assert crop.size == (40, 20)
    assert view.to_photo(crop.getbbox(), crop.size).tolist() == [120, 30, 140, 50]


@given(st.tuples(*[st.integers(1, 999)] * 6), st.lists(st.floats(-99, 999), min_size=4, max_size=4))
def test_the_way_there_and_back(numbers, box):
    left, top, width, height, *seen = numbers
    view = View((2000, 2000), (left, top, left + width, top + height))
    np.testing.assert_allclose(view.to_photo(view.from_photo(box, seen), seen), box, atol=1e-6)
