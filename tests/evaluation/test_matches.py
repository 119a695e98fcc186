"""Matching detections to true boxes."""

import numpy as np
import pytest

from mmdet_anyshot.collection.detections import Detection
from mmdet_anyshot.evaluation.matches import Matches
from mmdet_anyshot.evaluation.mistakes import TrueBox, pairs

A, B, C, FAR = ((left, 0, left + 20, 20) for left in (0, 40, 80, 200))


def photo(found, truth, ignored=()):
    rows = [(*box, score) for box, score in found]
    return [
        np.array(r, np.float32).reshape(-1, n) for r, n in ((rows, 5), (truth, 4), (ignored, 4))
    ]


def test_ap_and_f1_of_a_hit_a_twin_a_hit_and_two_misses():
    matches = Matches.of(
        [photo([(A, 0.9), (A, 0.8), (C, 0.7)], [A, B], [C]), photo([(B, 0.6)], [A, B])]
    )
    assert matches.hits.tolist() == [True, False, True]
    # Precision is 1 up to a recall of 0.25, and 2/3 up to 0.5.
    assert matches.ap50() == pytest.approx((3 + 3 * 2 / 3) / 11)
    assert matches.f1(np.array([0.85, 0.7, 0.5])) == pytest.approx([2 / 5, 2 / 6, 4 / 7])
    assert matches.ap50(np.array([0, 2])) == pytest.approx(6 / 11)


def test_more_photos_narrow_the_interval():
    kinds = [photo([(A, 0.9)], [A]), photo([(FAR, 0.5)], [A])]
    (low, high), (lower, higher) = (Matches.of(kinds * n).interval() for n in (50, 3))
    assert lower < low < 0.5 < high < higher
    assert Matches.of(kinds[:1] * 4).interval() == pytest.approx([0.728, 1], abs=0.005)


def test_each_box_pairs_once_and_within_its_class_first():
    truths = [TrueBox('cat', A), TrueBox('cat', B), TrueBox('dog', C, True), TrueBox('dog', FAR)]
    found = [('dog', A), ('cat', (2, 0, 22, 20)), ('dog', B), ('dog', C)]
    paired = pairs(truths, [Detection(name, 0.9, box) for name, box in found])
    assert [pair.names for pair in paired] == [
        ('cat', 'cat'),
        ('cat', 'dog'),
        ('dog', None),
        (None, 'dog'),
    ]
    assert not list(pairs([], []))
