import pytest
from helpers import needs_shared, shared_voc, write_voc
from mmdet.registry import DATASETS

BOX = (11, 11, 51, 51)
PHOTOS = {
    'seen': [('dog', BOX, 0), ('bird', BOX, 1)],
    'unseen': [('bird', BOX, 0), ('dog', BOX, 1)],
    'mix': [('dog', BOX, 0), ('bird', BOX, 0)],
    'other': [('dog', BOX, 0), ('car', BOX, 0)],
}


def part_of(source, part, split=None, **kwargs):
    split = split or dict(base=['dog'], novel=['bird'])
    dataset = DATASETS.build(
        dict(type='ZeroShotDataset', dataset=source, split=split, part=part, **kwargs)
    )
    return [dataset.get_data_info(i) for i in range(len(dataset))]


@pytest.mark.parametrize('kind', ['seen', 'unseen', 'mix'])
def test_each_test_set(tmp_path, kind):
    assert [r['img_id'] for r in part_of(write_voc(tmp_path, PHOTOS), f'test-{kind}')] == [kind]


def test_training_sees_no_difficult_unseen_box(tmp_path):
    (record,) = part_of(write_voc(tmp_path, PHOTOS), 'train')
    assert [item['bbox_label'] for item in record['instances']] == [0]


@pytest.mark.parametrize(
    ('settings', 'flags', 'partial'),
    [({}, [0, 1], True), ({'difficult': 'background'}, [0], False)],
)
def test_difficult_objects_are_background_only_on_request(tmp_path, settings, flags, partial):
    photos = {'a': [('dog', BOX, 0), ('dog', (60, 60, 90, 90), 1), ('bird', BOX, 1)]}
    (record,) = part_of(write_voc(tmp_path, photos), 'train', **settings)
    assert [item['ignore_flag'] for item in record['instances']] == flags
    assert record['partial'] == partial


def test_training_photos_join_the_test_sets_unless_they_are_trained_on(tmp_path):
    test = write_voc(tmp_path / 'test', {'own': PHOTOS['seen']})
    found = part_of(test, 'test', train_dataset=write_voc(tmp_path / 'train', PHOTOS))
    assert [record['img_id'] for record in found] == ['own', 'unseen', 'mix']


@needs_shared
def test_train_has_the_published_size():
    # The count of 2380 is for all 5,011 photos, of which three are absent.
    assert 2377 <= len(part_of(shared_voc('trainval'), 'train', 'voc_10-10-1')) <= 2380
