from pathlib import Path

import numpy as np
import pytest
from helpers import CONFIGS
from hypothesis import given
from hypothesis import strategies as st

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.anyshot.zooms import zoomed_views, zooms_per_photo
from mmdet_anyshot.collection.collection import LabelledPhoto
from mmdet_anyshot.collection.labels import Box

SETTINGS = load_config(CONFIGS / '_base_' / 'fit.py').fit.zooms


def photo(*boxes):
    return LabelledPhoto('a.jpg', Path('a.jpg'), np.ones(1, np.int8), list(boxes))


@given(st.integers(0, 960), st.integers(0, 560), st.sampled_from([768, 2304]))
def test_each_holds_its_box_at_a_bounded_zoom(left, top, tokens):
    box = Box(0, (left, top, left + 40, top + 40))
    views = list(zoomed_views(photo(box), (1000, 600), tokens, 8, SETTINGS))
    assert len(set(views)) == 8
    for view, own in views:
        window = np.array(view.window)
        assert (window[:2] >= 0).all() and (window[2:] <= (1000, 600)).all()
        assert (window[:2] <= box.corners[:2]).all() and (window[2:] >= box.corners[2:]).all()
        zoom = np.sqrt(own / np.prod(view.size) / (tokens / 600_000))
        assert 0.7 < zoom < 1.41


@pytest.mark.parametrize(
    ('boxed', 'effort', 'each'), [(5, 1, 8), (5, 0.4, 3), (50, 1, 2), (150, 1, 0), (150, 3, 2)]
)
def test_their_number_is_bounded(boxed, effort, each):
    photos = [photo(Box(0, (0, 0, 5, 5)))] * boxed + [photo()] * 50
    assert zooms_per_photo(photos, SETTINGS, effort) == each
