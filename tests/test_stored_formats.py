"""Models and work directories of earlier formats open whole."""

import json
import shutil

import numpy as np
import pytest
from helpers import ROOT
from matplotlib.cbook import get_sample_data

from mmdet_anyshot.apis import anyshot, load_config, train

STORED = ROOT / 'tests' / 'format1'
DETECTIONS = {
    (folder.name, name): photos
    for folder in ROOT.glob('tests/format*')
    for name, photos in json.loads((folder / 'detections.json').read_text()).items()
}


@pytest.fixture(autouse=True)
def _in_float32(monkeypatch):
    monkeypatch.setattr('torch.cpu.get_capabilities', dict)


@pytest.mark.parametrize(('version', 'name'), sorted(DETECTIONS))
def test_it_gives_the_same_detections(version, name):
    is_base = name == 'base'
    masks = name not in ('zsyolo', 'base')
    detector = anyshot.Detector(name if is_base else ROOT / 'tests' / version / name, 0.1, masks)
    if is_base:  # it is ours, and has gained a second stage
        detector.model.second_stage = None
        del detector.model.test_cfg.usual_threshold
    for photo, expected in DETECTIONS[version, name].items():
        path = get_sample_data(photo, False) if is_base else STORED / 'scenes/test' / photo
        found = detector(path).detections
        assert [item.name for item in found] == [item['name'] for item in expected]
        for item, stored in zip(found, expected, strict=True):
            np.testing.assert_allclose(item.box, stored['box'], atol=0.05)
            assert item.score == pytest.approx(stored['score'], abs=1e-3)
            for ours, theirs in zip(item.outlines, stored['outlines'] * masks, strict=True):
                spans = (np.ptp(np.reshape(xy, (-1, 2)), axis=0) for xy in (ours, theirs))
                np.testing.assert_allclose(*spans, atol=1)


@pytest.mark.parametrize(('name', 'last'), [('maps', 82), ('unit', 102), ('zsyolo', 152)])
def test_an_unfinished_run_resumes(name, last, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / 'copy'))
    (config,) = (tmp_path / 'copy' / name).glob('*.py')
    steps = []
    monkeypatch.setattr(
        'mmengine.hooks.IterTimerHook.after_train_iter',
        lambda hook, runner, **_: steps.append(runner.iter),
    )
    trained = train(load_config(config, {'resume': True}))
    assert steps == [last - 2, last - 1] and trained.checkpoint.name == f'iter_{last}.pth'


def test_a_stored_model_is_not_capped_at_12_classes_or_100_detections():
    detector = anyshot.Detector('base', min_score=0)
    detector.model.map_head.bias.data += 3  # it now sees all 20 classes everywhere
    found = detector(get_sample_data('grace_hopper.jpg', False)).detections
    assert len({item.name for item in found}) == 20 and len(found) > 100
