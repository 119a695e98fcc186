"""``anyshot export``, run by ONNX Runtime alone."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import ROOT, edited_json
from PIL import Image
from torchvision.ops import box_iou

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot.exporting import _Plan
from mmdet_anyshot.apis.anyshot.onnx_graphs import exported, joined
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.engine.saved_model import Description

STORED = ROOT / 'tests' / 'format1'


@pytest.fixture(scope='module')
def model(tmp_path_factory):
    """It runs in float32, and cuts what is larger than one scene into tiles."""
    folder = shutil.copytree(STORED / 'maps', tmp_path_factory.mktemp('export') / 'model')
    tiling = dict(share=0.5, pixels=140)
    edited_json(folder / 'model.json', folder / 'model.json', lambda m: m.update(tiling=tiling))
    main(['export', str(folder), '--out', str(folder.parent / 'animals.onnx')])
    return folder


@pytest.fixture(scope='module')
def session(model):
    return onnxruntime.InferenceSession(model.parent / 'animals.onnx')


@pytest.fixture(scope='module')
def facts(session):
    return {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}


def mosaic(columns, rows):
    scenes = iter(sorted((STORED / 'scenes/train').iterdir()))
    strips = [np.hstack([Image.open(next(scenes)) for _ in range(columns)]) for _ in range(rows)]
    return Image.fromarray(np.vstack(strips))


@pytest.mark.parametrize(
    ('grid', 'size', 'views'),
    [
        ((1, 1), (154, 126), 1),
        ((1, 1), (101, 127), 1),
        ((2, 2), (320, 251), 7),
        ((3, 1), (480, 90), 4),
    ],
)
def test_it_finds_what_detect_finds(model, session, facts, grid, size, views):
    image, detector = mosaic(*grid).resize(size), anyshot.Detector(model, min_score=0.05)
    assert len(detector.description.views(size)) == views
    boxes, scores, labels = session.run(None, {'photo': np.asarray(image)})
    assert (np.diff(scores) <= 0).all() and (boxes >= 0).all() and (boxes <= size * 2).all()
    expected = detector.on_image(image).detections
    their_scores = np.array([found.score for found in expected])
    same = (
        (box_iou(torch.tensor([d.box for d in expected]), torch.tensor(boxes)).numpy() > 0.9)
        & (np.array([d.name for d in expected])[:, None] == np.array(facts['classes'])[labels])
        & (abs(their_scores[:, None] - scores) < 0.02)
    )
    assert their_scores.max() > 0.2
    assert same[their_scores > 0.2].any(axis=1).all() and same[:, scores > 0.2].any(axis=0).all()


@pytest.mark.parametrize('shape', [(1, 1), (3, 400), (300, 2)])
def test_it_takes_a_photo_of_any_shape(session, shape):
    boxes, scores, labels = session.run(None, {'photo': np.zeros((*shape, 3), np.uint8)})
    assert boxes.shape == (len(scores), 4) and labels.shape == scores.shape
    assert np.isfinite(boxes).all()


def test_it_holds_no_path_of_this_machine_and_states_a_usual_size(model, facts):
    assert b'site-packages' not in (model.parent / 'animals.onnx').read_bytes()
    assert (facts['tokens'], facts['patch_size']) == (400, 14)  # 280 x 280: tiles are half of it


def test_the_example_in_the_docs_runs_with_telemetry_off(model):
    example = re.search(r'```python\n(.*?)```', (ROOT / 'docs/onnx.md').read_text(), re.S)[1]
    assert example.index('ORT_DISABLE_TELEMETRY') < example.index('import onnxruntime')
    mosaic(1, 1).save(model.parent / 'photo.jpg', quality=95)
    line = [sys.executable, '-c', example.replace('0.5', '0.1')]
    printed = subprocess.check_output(line, cwd=model.parent, text=True)
    assert (
        printed.split()[0]
        == anyshot.Detector(model, 0.1)(model.parent / 'photo.jpg').detections[0].name
    )


def test_a_photo_is_shrunk_and_tiled_as_detect_does_it(tmp_path):
    pipeline = [dict(type='ResizeToTokens', tokens=1)]
    description = Description({}, pipeline, tiling=dict(share=2**-1.25, pixels=None))
    plan = exported(_Plan(description), (torch.zeros(20, 30, 3, dtype=torch.uint8), (0, 1)))
    outline = """plan (uint8[?, ?, 3] photo) => (uint8[?, ?, 3] a, double[?, 4] b, double[?, 4] c)
        { a, b, c = Plan(photo) }"""
    session = onnxruntime.InferenceSession(joined(outline, dict(Plan=plan)).SerializeToString())
    rng = np.random.default_rng(0)
    for height, width in rng.integers(1, 300, (40, 2)).tolist():
        photo = rng.integers(0, 256, (height, width, 3), dtype=np.uint8)
        Image.fromarray(photo).save(tmp_path / 'photo.png')
        expected, size = read_photo(tmp_path / 'photo.png', description.pixels)
        image, windows, crops = session.run(None, {'photo': photo})
        np.testing.assert_allclose(image.astype(int), expected, atol=1)
        views = description.views(size)
        assert windows.tolist() == [list(view.window) for view in views]
        assert (crops[:, 2:] - crops[:, :2]).tolist() == [list(v.cut(expected).size) for v in views]
