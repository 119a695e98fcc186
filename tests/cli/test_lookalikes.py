"""A fit on classes that differ in a small mark, and what can be done with its model."""

import json
import random

import numpy as np
import onnxruntime
import pytest
from helpers import edited_json, shorten_fits
from PIL import Image, ImageDraw

from mmdet_anyshot.apis import anyshot

MARKS = ['ring', 'cross']


def write_plates(root, name, count, seed):
    rng, content = random.Random(seed), dict(images=[], annotations=[])
    (root / name).mkdir()
    for number in range(count):
        noise = np.random.default_rng([seed, number]).integers(0, 160, (3, 4, 3), np.uint8)
        image = Image.fromarray(noise).resize((224, 168), Image.Resampling.BICUBIC)
        draw = ImageDraw.Draw(image)
        for label, left in enumerate(rng.sample([10, 120], 2)):
            left, top = left + rng.randrange(20), rng.randrange(10, 70)
            draw.rectangle((left, top, left + 70, top + 90), 'white', 'black')
            x, y = left + rng.randrange(5, 50), top + rng.randrange(5, 70)
            if label:
                draw.line((x, y, x + 14, y + 14), 'black', 2)
                draw.line((x + 14, y, x, y + 14), 'black', 2)
            else:
                draw.ellipse((x, y, x + 14, y + 14), None, 'black', 2)
            content['annotations'].append(
                dict(image_id=number, category_id=label, bbox=[left, top, 70, 90])
            )
        image.save(root / name / f'{number}.png')
        content['images'].append(dict(id=number, file_name=f'{number}.png'))
    content['categories'] = [dict(id=label, name=mark) for label, mark in enumerate(MARKS)]
    (root / f'{name}.json').write_text(json.dumps(content))


@pytest.fixture(scope='module')
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp('plates')
    write_plates(root, 'train', 10, seed=0)
    write_plates(root, 'test', 8, seed=1)
    with pytest.MonkeyPatch.context() as patch:
        # So brief a first stage finds the plates, and misnames a third of them.
        shorten_fits(patch, dict(min=12), {'fit.duplicate_cosine': 0.999, 'fit.zooms.views': 0})
        anyshot.fit(root / 'train', boxes=root / 'train.json', out=root / 'model', boxed='all')
    return root


def classifiers(model):
    return json.loads((model / 'model.json').read_text())['model']['classifiers']


def test_the_crops_tell_the_classes_apart(root):
    assert classifiers(root / 'model') == [dict(type='CropClassifier', labels=[20, 21])]
    assert anyshot.evaluate(root / 'model', root / 'test', boxes=root / 'test.json').ap50 > 95


def test_the_lowest_score_only_filters(root):
    every, sure = (anyshot.Detector(root / 'model', low)(root / 'test/0.png') for low in (0, 0.5))
    assert sure.detections == [one for one in every.detections if one.score >= 0.5] != []


def test_a_class_that_learns_anew_leaves_the_classifier(root, monkeypatch):
    def only_rings(content):
        content.update(
            annotations=content['annotations'][::2], categories=content['categories'][:1]
        )

    shorten_fits(monkeypatch, dict(min=1))
    boxes = edited_json(root / 'train.json', root / 'rings.json', only_rings)
    again = anyshot.fit(root / 'train', boxes=boxes, base=root / 'model', out=root / 'again')
    assert [one['labels'] for one in classifiers(again.model)] == [[20, -1]]
    found = (anyshot.Detector(root / name, 0.1)(root / 'test/0.png') for name in ('model', 'again'))
    before, after = ([d.box for d in one.detections if d.name == 'cross'] for one in found)
    assert after[0] == pytest.approx(before[0], abs=10)
    assert len(after) <= len(before)


def test_the_export_names_them_as_detect_does(root):
    session = onnxruntime.InferenceSession(anyshot.export(root / 'model', out=root / 'model.onnx'))
    detector = anyshot.Detector(root / 'model', 0.3, precision='float32')
    for photo in (Image.open(root / f'test/{number}.png') for number in range(2)):
        boxes, scores, labels = session.run(None, {'photo': np.asarray(photo)})
        expected, sure = detector(photo), scores >= 0.3
        order, theirs = boxes[sure, 0].argsort(), expected.boxes[:, 0].argsort()
        assert labels[sure][order].tolist() == expected.labels[theirs].tolist() != []
        # Resized pixels differ by a level, which moves a box that follows no edge.
        np.testing.assert_allclose(boxes[sure][order], expected.boxes[theirs], atol=2)
        np.testing.assert_allclose(scores[sure][order], expected.scores[theirs], atol=0.05)
    assert not (session.run(None, {'photo': np.zeros((50, 60, 3), np.uint8)})[1] > 0.3).any()
