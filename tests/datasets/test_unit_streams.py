import json
from collections import Counter

import pytest
from helpers import SHARED, SPLIT, coco_source, edited_json, needs_shared, write_voc
from mmdet.registry import DATASETS

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.datasets.shots import choose_shots
from mmdet_anyshot.errors import AnyShotError

BOX = (11, 11, 51, 51)
PETS = dict(base=['dog', 'cat'], novel=['bird'])
PHOTOS = {
    'both': [('dog', BOX, 0), ('bird', (2, 2, 9, 9), 0)],
    'base': [(' Cat', BOX, 0), ('dog', BOX, 1), ('car', BOX, 0)],
    'novel': [('bird', BOX, 0), ('bird', (61, 61, 81, 81), 0)],
    'hidden': [('cat', BOX, 0), ('bird', BOX, 1)],
    'empty': [],
}


def records(kind, source, split=PETS, **kwargs):
    dataset = DATASETS.build(dict(type=kind, dataset=source, split=split, **kwargs))
    return [dataset.get_data_info(i) for i in range(len(dataset))]


def objects(found):
    return {
        r['img_id']: [(i['bbox_label'], i['ignore_flag']) for i in r['instances']] for r in found
    }


@pytest.fixture
def pets(tmp_path):
    return write_voc(tmp_path, PHOTOS)


def test_base_boxes_hold_nothing_of_a_novel_class(pets):
    found = records('BaseBoxesDataset', pets)
    assert objects(found) == {'both': [(0, 0)], 'base': [(1, 0), (0, 1)], 'hidden': [(1, 0)]}
    assert [record['partial'] for record in found] == [True, False, True]
    assert objects(records('BaseBoxesDataset', pets, difficult='train'))['base'] == [(1, 0), (0, 0)]


def test_boxes_without_area_tag_their_photo_but_are_never_trained_on(tmp_path):
    flat = [('dog', (5, 5, 5, 30), 0), ('dog', (120, 5, 150, 30), 0), ('bird', (9, 9, 9, 9), 0)]
    source = write_voc(tmp_path, {'flat': [*flat, ('cat', BOX, 0)]})
    assert records('TagsDataset', source)[0]['tags'].tolist() == [1, 1, 1]
    for found in (records('BaseBoxesDataset', source), records('KShotDataset', source, shots=1)):
        assert objects(found) == {'flat': [(1, 0)]}


def test_tags_come_without_boxes(pets):
    found = records('TagsDataset', pets)
    assert [r['tags'].tolist() for r in found] == [
        [1, 0, 1],
        [1, 1, 0],
        [0, 0, 1],
        [0, 1, 1],
        [0, 0, 0],
    ]
    assert not any(record['instances'] or record['boxed'] for record in found)


def test_two_streams_follow_each_other(pets):
    dataset = DATASETS.build(dict(type='TwoStreamDataset', dataset=pets, split=PETS))
    assert dataset.cumulative_sizes == [3, 8]


def test_only_tags_within_the_budget_count(pets):
    found = {r['img_id']: r for r in records('BoxesAndTagsDataset', pets, tag_budget=1)}
    assert sorted(record['tags'][2] for record in found.values()) == [-1, -1, -1, -1, 1]
    assert all(record['partial'] == (record['tags'][2] == 1) for record in found.values())
    assert found['base']['tags'][:2].tolist() == [1, 1]


def test_a_shot_tags_its_photo_for_free(pets):
    tagged = {
        r['img_id']
        for r in records('TagsDataset', pets, tag_budget=0, shots=1)
        if r['tags'][2] == 1
    }
    boxed = {
        photo
        for photo, items in objects(records('KShotDataset', pets, shots=1)).items()
        if (2, 0) in items
    }
    assert tagged == boxed and len(tagged) == 1


@pytest.mark.parametrize('k', [1, 3, 10])
def test_exactly_k_boxes_of_each_class(scenes, k):
    def draw(seed):
        return records('KShotDataset', coco_source(scenes, 'train'), SPLIT, shots=k, shot_seed=seed)

    counts = Counter(item['bbox_label'] for record in draw(0) for item in record['instances'])
    assert counts == dict.fromkeys(range(7), k)
    assert draw(0) == draw(0) != draw(1)


def test_a_class_with_fewer_boxes_uses_them_all_and_warns(pets, monkeypatch):
    warnings = []
    monkeypatch.setattr(
        'mmdet_anyshot.datasets.shots.print_log', lambda text, *_: warnings.append(text)
    )
    found = records('KShotDataset', pets, shots=3)
    assert Counter(i['bbox_label'] for r in found for i in r['instances']) == {0: 1, 1: 2, 2: 3}
    assert "'dog: 1', 'cat: 2'." in warnings[0]
    assert all(record['partial'] for record in found)


def test_published_photo_lists(pets, tmp_path):
    for name, text in dict(
        dog='/a/b/both.jpg\n', cat='\ufeffC:\\x\\hidden.jpg\r\n\r\n', bird='novel.jpg'
    ).items():
        (tmp_path / f'1_{name}.txt').write_bytes(text.encode())
    pattern = str(tmp_path / '{k}_{name}.txt')
    found = records('KShotDataset', pets, shots=1, shot_files=pattern)
    assert objects(found) == {'both': [(0, 0)], 'novel': [(2, 0)], 'hidden': [(1, 0)]}
    (tmp_path / '1_bird.txt').write_text('novel.jpg\n2009_000001.jpg\n')
    with pytest.raises(
        AnyShotError, match=r"1_bird.txt, line 2, names the photo '2009_000001.jpg'"
    ):
        records('KShotDataset', pets, shots=1, shot_files=pattern)
    with pytest.raises(AnyShotError, match=r'2_dog\.txt does not exist'):
        records('KShotDataset', pets, shots=2, shot_files=pattern)


def test_published_box_lists_name_the_very_boxes(scenes, tmp_path):
    content = json.loads((scenes / 'train.json').read_text())
    images = [
        {**image, 'file_name': f'COCO_val2014_{image["file_name"]}'} for image in content['images']
    ]
    listed = []
    for category in content['categories']:
        own = [a for a in content['annotations'] if a['category_id'] == category['id']][-2:]
        (tmp_path / f'{category["name"]}.json').write_text(
            json.dumps(dict(images=images, annotations=own))
        )
        listed += [(a['image_id'], *a['bbox'][:2]) for a in own]
    found = records(
        'KShotDataset',
        coco_source(scenes, 'train'),
        SPLIT,
        shots=2,
        shot_files=str(tmp_path / '{name}.json'),
    )
    assert sorted((r['img_id'], *i['bbox'][:2]) for r in found for i in r['instances']) == sorted(
        listed
    )


@needs_shared
@pytest.mark.parametrize(('k', 'photos'), [(1, 17), (2, 30), (3, 40), (5, 69), (10, 137)])
def test_kangs_lists_give_the_known_photo_counts(k, photos):
    split = ClassSplit.of('voc_split1')
    pattern = str(SHARED / 'vocsplit' / 'box_{k}shot_{name}_train.txt')
    made_up = {}
    for label, name in enumerate(split.classes):
        for path in (SHARED / 'vocsplit' / f'box_{k}shot_{name}_train.txt').read_text().split():
            item = dict(bbox=[0, 0, 9, 9], bbox_label=label, ignore_flag=0)
            made_up.setdefault(path, dict(img_path=path, instances=[]))['instances'] += [item] * k
    shots = choose_shots(list(made_up.values()), split, k, files=pattern)
    assert (len(shots), len({photo for photo, _ in shots})) == (20 * k, photos)


def test_stock_wrappers_inside_do_not_multiply_shots(pets):
    wrapped = dict(
        type='RepeatDataset', times=3, dataset=dict(type='ConcatDataset', datasets=[pets])
    )
    assert records('KShotDataset', wrapped, shots=3) == records('KShotDataset', pets, shots=3)


def test_missing_data_and_unknown_names_say_so(pets, scenes, tmp_path):
    with pytest.raises(AnyShotError, match=r"no class named 'brid'\. Did you mean 'bird'"):
        records('TagsDataset', pets, dict(base=['dog'], novel=['brid']))
    with pytest.raises(AnyShotError, match=r"train\.json has no class named 'dog', 'cat', 'bird'"):
        records('TagsDataset', coco_source(scenes, 'train'))
    with pytest.raises(AnyShotError, match=r'absent\.txt does not exist'):
        records('TagsDataset', {**pets, 'ann_file': 'absent.txt'})
    broken = edited_json(
        scenes / 'train.json', tmp_path / 'b.json', lambda c: c['annotations'][0].pop('bbox')
    )
    with pytest.raises(AnyShotError, match=r"cannot read .*b\.json.*'bbox'"):
        records('TagsDataset', coco_source(scenes, 'train', broken), SPLIT)
    (tmp_path / 'JPEGImages' / 'novel.jpg').unlink()
    with pytest.raises(AnyShotError, match=r'1 of the 5 photos .*novel\.jpg'):
        records('TagsDataset', pets)
