"""Finding things by name, and how far that is trusted."""

import numpy as np
import pytest
import torch
from matplotlib.cbook import get_sample_data
from mmcv.transforms import Compose
from mmdet.registry import MODELS
from mmengine.structures import InstanceData

from mmdet_anyshot.classes.names import named_classes
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.teachers.trust import Guesses


def photo(*guesses):
    """Each guess is a label, a score, and the left side of a box of 10 pixels."""
    rows = torch.tensor(guesses, dtype=torch.float).reshape(-1, 3)
    boxes = rows[:, 2:] * torch.tensor([1, 0, 1, 0]) + torch.tensor([0, 0, 10, 10])
    return InstanceData(bboxes=boxes, scores=rows[:, 1], labels=rows[:, 0].long())


@pytest.mark.parametrize(
    ('text', 'expected'),
    [
        ('helmet,bare head', {'helmet': '', 'bare head': ''}),
        (' helmet \uff0chead: a bare  head,', {'helmet': '', 'head': 'a bare head'}),
        ('d3: a long, thin crack; d4', {'d3': 'a long, thin crack', 'd4': ''}),
        (['a, b: c, d'], {'a, b': 'c, d'}),
    ],
)
def test_names_and_descriptions(text, expected):
    assert named_classes(text) == expected


def test_the_auc_counts_pairs_of_photos():
    found = [photo((0, score, 0)) for score in (0.9, 0.5, 0.2, 0.4, 0.1)] + [photo()]
    (guesses,) = Guesses.of_each_class(found, np.array([[1], [1], [1], [0], [0], [0]]))
    assert guesses.tag_auc() == pytest.approx(8 / 9)
    assert guesses.typical_score == pytest.approx(0.7)
    assert guesses.relative_scores().tolist() == pytest.approx([9 / 7, 5 / 7, 2 / 7, 0, 0])
    assert Guesses.of_each_class(found, np.ones((6, 1)))[0].tag_auc() is None


def test_a_word_that_also_fits_a_rival_still_agrees_with_the_tags():
    found = [photo((0, 0.1, 0))] * 3 + [photo((0, 0.2, 0), (1, 0.5, 1))] * 3
    head, helmet = Guesses.of_each_class(found, np.array([[1, 0]] * 3 + [[0, 1]] * 3))
    assert head.tag_auc() == helmet.tag_auc() == 1
    assert head.rivals.tolist() == [0, 0, 0, 0.5, 0.5, 0.5]


def test_a_confident_guess_that_looks_like_the_mistakes_falls_below_a_timid_hit():
    found = [photo((0, 0.5, 0), (0, 0.05, 20))] * 30 + [photo((0, 0.3, 0), (0, 0.5, 20))]
    (guesses,) = Guesses.of_each_class(found, np.ones((31, 1)))
    hit, mistake = guesses.confirmed(torch.eye(2).repeat(31, 8)).scores[-2:]
    assert hit > 3 * mistake


def test_a_model_of_another_family_is_refused(backbone):
    with pytest.raises(AnyShotError, match='is a dinov2 model'):
        MODELS.build(dict(type='OwlTeacher', model_name=str(backbone)))


def test_owl_vit_labels_a_photo_in_a_pipeline():
    teacher = dict(type='OwlTeacher', cache=dict(type='FeatureCache'))
    phrases = ['human face', None, 'giraffe', 'flag']
    pipeline = Compose(
        [
            dict(type='LoadImageFromFile'),
            dict(type='AddTeacherBoxes', teacher=teacher, phrases=phrases, min_score=0.1),
        ]
    )
    flag = dict(bbox=[0, 0, 9, 9], bbox_label=3, ignore_flag=0)
    record = dict(img_path=str(get_sample_data('grace_hopper.jpg', False)), instances=[flag])
    given, face, *others = pipeline(record)['instances']
    assert given == flag and {item['bbox_label'] for item in (face, *others)} == {0}
    np.testing.assert_allclose(face['bbox'], [170, 105, 355, 335], atol=45)
