"""Fitting from names, the verdict, and the report of ``evaluate``, on drawn scenes."""

import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import CONFIGS, changed_keys, edited_json, shorten_fits, weights, write_tags
from mmdet.registry import MODELS
from scipy import ndimage

from mmdet_anyshot.apis import anyshot, load_config
from mmdet_anyshot.apis.anyshot.teaching import needy_columns
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.collection.labels import Box
from mmdet_anyshot.datasets.scenes import write_scenes
from mmdet_anyshot.errors import AnyShotError

COLOURS = {'kite': lambda r, g, b: (b > g + 80) & (r > g), 'tree': lambda r, g, b: g > r + 70}


@MODELS.register_module(force=True)
class ColourTeacher:
    """It knows kites and trees by their colours, and gives other words a poor, fixed guess."""

    side = 160

    def queries(self, phrases):
        return phrases

    def __call__(self, image, queries):
        boxes, logits = [[0.1, 0.1, 0.6, 0.6]], [[-5.0] * len(queries)]
        for name, has_colour in COLOURS.items():
            parts, _ = ndimage.label(has_colour(*np.asarray(image, int).transpose(2, 0, 1)))
            for rows, columns in ndimage.find_objects(parts):
                corners = columns.start, rows.start, columns.stop, rows.stop
                boxes.append(np.divide(corners, image.size * 2).tolist())
                logits.append([0.0 if name in phrase else -9.0 for phrase in queries])
        return torch.tensor(boxes), torch.tensor(logits)


@pytest.fixture(scope='module')
def job(tmp_path_factory):
    root = tmp_path_factory.mktemp('job')
    write_scenes(root, 'train', 30, seed=0, size=(160, 128))
    write_scenes(root, 'test', 16, seed=1, size=(160, 128))
    return root


@pytest.fixture
def fit(job, tmp_path, monkeypatch):
    def run(steps, out='model', **labels):
        options = {'teacher': dict(_delete_=True, type='ColourTeacher')}
        shorten_fits(monkeypatch, dict(min=steps), options)
        monkeypatch.setattr(
            'mmdet_anyshot.apis.anyshot.fit_stages.choose_scale', lambda *_: (120, None)
        )
        return anyshot.fit(job / 'train', out=tmp_path / out, **labels)

    return run


def kites(job, path, edit=lambda item: None):
    def keep(content):
        content['annotations'] = [a for a in content['annotations'] if a['category_id'] == 7]
        for item in content['annotations']:
            edit(item)

    return edited_json(job / 'train.json', path, keep)


@pytest.mark.parametrize(
    ('photos', 'each', 'unboxed', 'needy'),
    [(4, 30, 1, [0]), (19, 1, 1, [0]), (5, 4, 1, []), (2, 1, 0, [])],
)
def test_the_teacher_helps_until_there_are_enough_boxes(photos, each, unboxed, needy):
    boxes = [[Box(0, (0, 0, 9, 9))] * each] * photos + [[]] * unboxed
    collection = SimpleNamespace(
        classes=['kite'], photos=[SimpleNamespace(boxes=own, tags=np.ones(1)) for own in boxes]
    )
    assert needy_columns(collection, load_config(CONFIGS / '_base_/fit.py')) == needy


def test_names_and_unlabelled_photos_make_a_detector(fit, job):
    fitted = fit(40, classes='kite, defect_3: a green tree, unicorn')
    assert fitted.classes == ['defect_3', 'kite'] and "'unicorn'" in ' '.join(fitted.notes)
    assert [(f.taught, f.verdict, f.boxes) for f in fitted.findings] == [(True, 'unchecked', 0)] * 2
    assert 'eacher' not in (fitted.model / 'model.json').read_text()
    kite = anyshot.evaluate(fitted.model, job / 'test', boxes=job / 'test.json').classes['kite']
    assert min(kite.ap50, kite.precision, kite.recall) > 70


@pytest.mark.parametrize('name', ['class_7', 'tree'])
def test_a_meaningless_or_misleading_name_changes_nothing(name, fit, job, tmp_path):
    tags = write_tags(tmp_path / 'tags.csv', job / 'train.json', {'kite': name})
    asked, alone = fit(3, tags=tags), fit(3, 'alone', tags=tags, teacher='none')
    assert not asked.findings[0].taught and 'did not help' in ' '.join(asked.notes)
    assert not changed_keys(*(weights(f.model / 'model.safetensors') for f in (asked, alone)))


def test_a_teacher_that_misses_the_users_boxes_is_dropped(fit, job, tmp_path):
    def one_corner(content):
        first = next(a for a in content['annotations'] if a['category_id'] == 7)
        content['annotations'] = [dict(first, bbox=[0, 0, 30, 30], segmentation=[])]

    tags = write_tags(tmp_path / 'tags.csv', job / 'train.json', {'kite': 'kite'})
    boxes = edited_json(job / 'train.json', tmp_path / 'one.json', one_corner)
    assert fit(1, tags=tags).findings[0].taught
    assert not fit(1, 'boxed', tags=tags, boxes=boxes).findings[0].taught


def test_with_no_label_and_no_name_the_error_says_what_to_give(fit):
    with pytest.raises(AnyShotError, match='--classes'):
        fit(1)
    with pytest.raises(AnyShotError, match='--effort'):
        fit(1, classes='kite', effort='hard')


def test_a_sound_fit_is_called_good_and_evaluate_reports_on_it(fit, job, tmp_path, capsys):
    fitted = fit(40, boxes=kites(job, tmp_path / 'kites.json'))
    (found,) = fitted.findings
    assert found.verdict == 'good' and found.interval[0] <= found.ap50 <= found.interval[1]

    def spoil(content):
        own = [a for a in content['annotations'] if a['category_id'] == 7]
        own[0].update(bbox=[0, 0, 9, 9], segmentation=[[0, 0, 9, 0, 9, 9]])

    truth = edited_json(job / 'test.json', tmp_path / 'truth.json', spoil)
    report = tmp_path / 'report.html'
    arguments = ['evaluate', fitted.model, job / 'test', '--boxes', truth, '--report', report]
    main(list(map(str, arguments)))
    outlines = capsys.readouterr().out.partition('Outlines: AP ')[2]
    assert float(outlines.partition(',')[0]) > 40
    misses, alarms = report.read_text().partition('Worst misses')[2].split('Worst false alarms')
    spoilt = next(
        a
        for a in json.loads((tmp_path / 'truth.json').read_text())['annotations']
        if a['bbox'][2] == 9
    )
    assert all(f'{spoilt["image_id"]:04}.png' in part for part in (misses, alarms))
    report.write_text('my notes')
    with pytest.raises(SystemExit, match='did not write'):
        main(list(map(str, [*arguments, '--overwrite'])))


def test_a_fit_on_misplaced_boxes_is_called_weak(fit, job, tmp_path):
    rng = random.Random(0)

    def misplace(item):
        item.update(bbox=[rng.uniform(0, 120), rng.uniform(0, 90), 35, 35], segmentation=[])

    (found,) = fit(15, boxes=kites(job, tmp_path / 'moved.json', misplace)).findings
    assert found.verdict == 'weak' and found.ap50 < 40 and 'ox every one' in found.advice
