import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.structures import InstanceData
from pytest import approx

from mmdet_anyshot.features.tiling import Tiling, merged
from mmdet_anyshot.features.views import View


def test_tiles_are_spread_evenly():
    windows = [tile.window for tile in Tiling(0.1, 100).tiles((250, 100))]
    assert windows == [(0, 0, 100, 100), (75, 0, 175, 100), (150, 0, 250, 100)]
    assert Tiling(0.5).tiles((400, 100))[0].window == (0, 0, 100, 100)
    assert Tiling(0.1, 100).tiles((120, 110)) == []


@given(st.integers(30, 3000), st.integers(30, 3000), st.integers(150, 900), st.randoms())
def test_a_small_object_is_whole_in_some_tile(width, height, side, rng):
    if tiles := Tiling(0.1, side).tiles((width, height)):
        reach = int(0.2 * min(tiles[0].size)) - 1
        left, top = rng.randint(0, width - reach), rng.randint(0, height - reach)
        margins = np.array([tile.window for tile in tiles]) - [left, top, left + reach, top + reach]
        assert (margins * [-1, -1, 1, 1] >= 0).all(axis=1).any()
        assert len({tile.size for tile in tiles}) == 1


def test_each_object_gets_one_box_across_a_seam():
    views = [View.whole((180, 100)), *Tiling(0.1, 100).tiles((180, 100))]
    small, in_both, large, at_the_rim = (
        [95, 10, 105, 20],
        [85, 30, 95, 40],
        [40, 50, 140, 90],
        [0, 0, 9, 9],
    )
    found = [
        [([92, 8, 108, 24], 0.99), (large, 0.6)],  # the whole view's small boxes are loose
        [([95, 10, 100, 20], 0.95), (in_both, 0.7), ([40, 50, 100, 90], 0.9), (at_the_rim, 0.5)],
        [(small, 0.9), (in_both, 0.8), ([80, 50, 140, 90], 0.9)],
    ]
    parts = [
        InstanceData(
            bboxes=torch.tensor([box for box, _ in part]).float(),
            scores=torch.tensor([score for _, score in part]),
            labels=torch.zeros(len(part)).long(),
        )
        for part in found
    ]
    result = merged(views, parts)
    assert result.bboxes.tolist() == [small, in_both, large, at_the_rim]
    assert result.scores.tolist() == approx([0.9, 0.8, 0.6, 0.5])
