import numpy as np

from mmdet_anyshot.apis.anyshot.photo_order import Sketch, teaching_order
from mmdet_anyshot.apis.anyshot.survey import Survey

GRASS, CAT, DOG, NEW = range(4)
CENTRES = np.eye(4)


def scene(*things, tags=(-1, -1)):
    """A row of eight tokens. Cats have label 0, and dogs label 1."""
    words = np.array([[*things, *[GRASS] * (8 - len(things))]])
    boxes = [(w - 1, (i / 8, 0, (i + 1) / 8, 1)) for i, w in enumerate(things) if w in (CAT, DOG)]
    return Sketch(words, np.array(tags), boxes)


BOXED = [scene(CAT, CAT, CAT)] * 6 + [scene(DOG)]


def order(*candidates, **options):
    return teaching_order(candidates, BOXED, CENTRES, count=9, **options)


def test_more_objects_and_rarer_classes_come_first():
    assert order(scene(), scene(CAT), scene(CAT, CAT, CAT), scene(DOG, DOG)) == [3, 2, 1, 0]


def test_what_no_boxed_photo_shows_beats_more_of_the_same():
    assert order(scene(CAT), scene(NEW)) == [1, 0]


def test_a_photo_that_is_begun_makes_its_twin_worth_less():
    assert order(scene(DOG), scene(NEW)) == [0, 1]
    assert order(scene(DOG, DOG), scene(DOG), scene(NEW), begun=1) == [2, 1]


def test_a_tag_finds_a_class_that_the_words_miss():
    assert order(scene(), scene(tags=(0, 1))) == [1, 0]


def test_the_survey_gives_like_tokens_one_word_before_and_after_its_words_are_final():
    survey, rng = Survey(), np.random.default_rng(0)
    grids = rng.normal(size=(129, 2, 2, 8))
    for number, grid in enumerate([*grids, grids[0]]):
        survey.add(str(number), grid)
    words = survey.known[1]
    assert len(words) == 130 and '129' in survey
    assert (words['129'] == words['0']).all() and (words['1'] != words['0']).any()
