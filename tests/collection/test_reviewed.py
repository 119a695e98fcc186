"""What `fit` and `evaluate` make of the review page's file."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mmdet_anyshot.collection.box_files import read_boxes
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import find_photos
from mmdet_anyshot.collection.records import Guesses, users_record
from mmdet_anyshot.collection.reviewed import (
    PROVENANCES,
    TAGS,
    Category,
    ReviewedBox,
    ReviewedPhoto,
    ReviewedWriter,
    read_reviewed,
)
from mmdet_anyshot.errors import AnyShotError

CATEGORIES = {2: Category('cat'), 5: Category('dog', 'a "good" one')}
CORNERS, FILE = (10.25, 20.5, 60.75, 70.0), Path('labels.json')


def photo(*provenances, **tags):
    boxes = {str(i): ReviewedBox(2, CORNERS, own) for i, own in enumerate(provenances)}
    return ReviewedPhoto((200, 100), boxes, {dict(cat=2, dog=5)[n]: tag for n, tag in tags.items()})


# The photo, its tags for cat and dog, whether it is complete, and whether it can be scored.
CASES = {
    'partial': (photo('drawn'), [1, -1], False, False),
    'complete': (photo('drawn', cat='complete', dog='complete'), [1, 0], True, True),
    'empty': (photo('rejected', cat='complete', dog='complete'), [0, 0], True, True),
    'denied': (photo(cat='absent', dog='absent'), [0, 0], True, True),
    'before_dogs': (photo('drawn', cat='complete'), [1, -1], None, False),
    'tagged': (photo(dog='present'), [-1, 1], None, False),
    'imported': (photo('imported', cat='present', dog='absent'), [1, 0], None, True),
    'accepted': (photo('model-labelled'), [1, -1], False, False),
}


@pytest.fixture
def written(make):
    photos = {f'{name}.jpg': case[0] for name, case in CASES.items()}
    photos['only_rejected.jpg'] = photo('rejected')
    make(*(f'photos/{name}' for name in photos))
    ReviewedWriter(FILE).write(CATEGORIES, photos)


def test_a_photo_says_no_more_than_the_person_did(written):
    found = Detection('cat', 0.9, CORNERS)  # `detect` once made the very guess that was accepted
    guessed = PhotoDetections('accepted.jpg', 200, 100, [found])
    Guesses([guessed], {'accepted.jpg': Path('photos/accepted.jpg')}, 'run').add_to(users_record())
    collection = read_collection('photos', boxes=FILE)
    assert {p.path.stem: (p.tags.tolist(), p.complete) for p in collection.photos} == {
        name: case[1:3] for name, case in CASES.items()
    }
    by_model = [p.name for p in collection.photos for box in p.boxes if box.model_labelled]
    assert by_model == ['accepted.jpg'] and collection.unlisted == ['only_rejected.jpg']


def test_a_table_speaks_only_where_the_page_does_not(written, make):
    make(files={'tags.csv': 'image,tags\npartial.jpg,cat;dog\ncomplete.jpg,cat;dog\n'})
    tags = {p.name: p.tags.tolist() for p in read_collection('photos', 'tags.csv', FILE).photos}
    assert (tags['partial.jpg'], tags['complete.jpg']) == ([1, 1], [1, 0])


def test_only_finished_photos_are_scored(written):
    read_boxes(FILE, find_photos('photos'), labels := Labels(), for_scoring=True)
    assert set(labels.boxes) == {f'{name}.jpg' for name, case in CASES.items() if case[3]}
    ReviewedWriter(FILE).write(CATEGORIES, {'partial.jpg': CASES['partial'][0]})
    with pytest.raises(AnyShotError, match='marked complete'):
        read_boxes(FILE, find_photos('photos'), Labels(), for_scoring=True)


sides = st.lists(st.integers(0, 10_000), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.builds(
    ReviewedBox,
    st.sampled_from([2, 5]),
    st.builds(lambda x, y: (x[0] / 100, y[0] / 100, x[1] / 100, y[1] / 100), sides, sides),
    st.sampled_from(PROVENANCES),
    st.booleans(),
    st.sampled_from([(), ((1.5, 2.0, 9.0, 2.0, 5.0, 8.0),)]),
)
photos = st.builds(
    ReviewedPhoto,
    st.just((200, 100)),
    st.dictionaries(st.text(min_size=1), boxes, max_size=3),
    st.dictionaries(st.sampled_from([2, 5]), st.sampled_from(TAGS)),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.tuples(st.sampled_from(['a.jpg', 'é/\udcff.png']), photos), max_size=4))
def test_the_file_always_holds_just_the_latest_edits(tmp_path, edits):
    writer, latest, categories = ReviewedWriter(tmp_path / FILE), {}, CATEGORIES
    for number, (name, edited) in enumerate(edits):
        if number == 2:
            categories = CATEGORIES | {2: Category('kitten')}
        writer.write(categories, latest := latest | {name: edited})
        assert read_reviewed(tmp_path / FILE) == (categories, latest)
