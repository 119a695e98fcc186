import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmdet_anyshot.apis.anyshot.photo_order import Sketch, teaching_order, word_meanings
from mmdet_anyshot.apis.anyshot.survey import Survey

GRASS, CAT, DOG, NEW, SAND = range(5)
CENTRES = np.eye(5)


def scene(*things, ground=GRASS, tags=(-1, -1)):
    """A row of eight tokens. Cats have label 0, and dogs label 1."""
    words = np.array([[*things, *[ground] * (8 - len(things))]])
    boxes = [(w - 1, (i / 8, 0, (i + 1) / 8, 1)) for i, w in enumerate(things) if w in (CAT, DOG)]
    return Sketch(words, np.array(tags), boxes)


BOXED = [scene(CAT, CAT)] * 6 + [scene(ground=SAND)] * 6


def order(*candidates, **options):
    return teaching_order(candidates, BOXED, CENTRES, count=20, **options)


def test_a_word_is_foreground_as_often_as_it_is_boxed_and_an_unseen_one_by_the_prior():
    half = Sketch(np.array([[0, 0, 0, 1]]), np.array([1]), [(0, (0, 0, 0.375, 1))])
    shares, objects = word_meanings([half], np.eye(3), classes=1)
    assert objects[:, 0] == pytest.approx([1 / (3 + 3), 0, 0], abs=0.001)
    assert shares == pytest.approx([(1.5 + 0.9) / (3 + 3), 0.9 / (1 + 3), 0.3], abs=0.001)


def test_a_new_thing_beats_a_new_background_and_a_crowd_of_the_same():
    assert order(scene(*[CAT] * 6), scene(CAT, CAT, ground=SAND), scene(NEW))[0] == 2


def test_the_commoner_kind_comes_first_and_then_a_rare_one_before_more_of_it():
    assert order(scene(NEW, NEW), *[scene(DOG, DOG)] * 10)[:2] == [1, 0]


def test_a_class_with_few_boxes_comes_before_one_with_enough():
    boxed = [scene(CAT, CAT)] * 6 + [scene(DOG, DOG)]
    candidates = scene(CAT, CAT, NEW), scene(DOG, DOG, NEW)
    assert teaching_order(candidates, boxed, CENTRES, count=1) == [1]


def test_a_photo_that_is_begun_makes_its_twin_worth_less():
    twins_and_another = scene(DOG, DOG), scene(DOG, DOG), scene(NEW, NEW)
    assert order(*twins_and_another)[0] == 0
    assert order(*twins_and_another, begun=1) == [2, 1]


def test_a_tag_finds_a_class_that_the_words_miss():
    assert order(scene(CAT, CAT, tags=(1, 0)), scene(CAT, CAT, tags=(0, 1))) == [1, 0]


SCENES = st.builds(
    lambda things, tags: scene(*things, tags=tags),
    st.lists(st.integers(0, 4), max_size=8),
    st.tuples(*[st.integers(-1, 1)] * 2),
)


@given(st.lists(SCENES, max_size=5), st.lists(SCENES, max_size=3))
def test_each_candidate_comes_once(candidates, boxed):
    ranked = teaching_order(candidates, boxed, CENTRES, count=9)
    assert sorted(ranked) == list(range(len(candidates)))


def test_the_survey_gives_like_tokens_one_word_before_and_after_its_words_are_final():
    survey, rng = Survey(), np.random.default_rng(0)
    grids = rng.normal(size=(129, 2, 2, 8))
    for number, grid in enumerate([*grids, grids[0]]):
        survey.add(str(number), grid)
    words = survey.known[1]
    assert len(words) == 130 and '129' in survey
    assert (words['129'] == words['0']).all() and (words['1'] != words['0']).any()
