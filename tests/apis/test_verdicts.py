"""What a fit holds back, and what it then says of each class."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import ConfigDict

from mmdet_anyshot.apis.anyshot.folds import halves, lookalike_groups
from mmdet_anyshot.apis.anyshot.verdicts import pass_verdicts
from mmdet_anyshot.collection.labels import Box
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.visualization.fit_report import ClassFindings


def photo(name, labels=(), tokens=None, video=None):
    boxes = [Box(label, (0, 0, 1, 1)) for label in labels]
    view = SimpleNamespace(load=lambda encoder: tokens)
    return EncodedPhoto(name, np.zeros(3), boxes, [view], video=video)


def test_near_duplicates_and_frames_of_a_video_stay_together():
    scenes = torch.randn(5, 6, 6, 1, 16, generator=torch.Generator().manual_seed(0))
    photos = [
        photo('a', tokens=scenes[0]),
        photo('frame 1', tokens=scenes[1], video='clip'),
        photo('a again', tokens=scenes[0] + 0.1 * scenes[4]),
        photo('b', tokens=scenes[2]),
        photo('frame 2', tokens=scenes[3], video='clip'),
    ]
    groups = [[p.name for p in group] for group in lookalike_groups(photos, None, 0.9)]
    assert groups == [['a', 'a again'], ['frame 1', 'frame 2'], ['b']]


@given(st.lists(st.sets(st.integers(0, 2)), min_size=1, max_size=30), st.integers(0, 9))
def test_halves_part_the_boxed_photos_and_share_the_rarest_class(shown, seed):
    first, second = halves([[photo(n, labels)] for n, labels in enumerate(shown)], seed)
    assert not first & second and first | second == {n for n, own in enumerate(shown) if own}
    counts = np.array(
        [[sum(c in shown[n] for n in half) for c in range(3)] for half in (first, second)]
    )
    totals = counts.sum(axis=0)
    if (rarest := np.flatnonzero(totals == min(totals[totals > 0], default=-1))).size == 1:
        assert np.ptp(counts[:, rarest]) <= 1


@pytest.mark.parametrize(
    ('column', 'reason'), [(0, 'in almost every photo'), (1, "comes with 'rider'"), (3, None)]
)
def test_a_class_that_tags_cannot_locate_is_flagged(column, reason):
    tags = np.array([[1, 1, 1, 0], [1, 0, 0, 1], [1, 1, 1, 1], [1, 0, 0, 0]] * 5)
    findings = [ClassFindings(name, 0) for name in ('road', 'bike', 'rider', 'dog')]
    pass_verdicts(findings, {}, tags, [0] * 4, [True] * 4, ConfigDict())
    found = findings[column]
    assert found.verdict == 'unchecked' and found.ap50 is None and 'unchecked' in found.advice
    assert reason in found.advice if reason else 'cannot' not in found.advice
