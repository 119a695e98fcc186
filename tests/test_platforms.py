"""What differs on macOS, on Windows and offline, as nearly as Linux can show it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
from helpers import ROOT, shorten_fits
from huggingface_hub import constants

from mmdet_anyshot import hub
from mmdet_anyshot.apis import anyshot, load_config
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features import FeatureCache

SCENES = ROOT / 'tests/format1/scenes'
AS_ON_A_MAC = """
import functools, sys, torch
torch.backends.mps.is_available = functools.cache(lambda: True)
from mmengine.device import get_device
print(get_device())
from mmdet_anyshot.apis import anyshot
print(get_device(), anyshot.Detector(sys.argv[1])(sys.argv[2]).detections[0].name)
"""


def test_on_apple_silicon_the_default_device_is_one_that_works():
    given = [ROOT / 'tests/format1/fitted', SCENES / 'test/0001.png']
    done = subprocess.run(
        [sys.executable, '-c', AS_ON_A_MAC, *given], capture_output=True, text=True
    )
    assert done.stdout.split() == ['mps', 'cpu', 'kite'], done.stderr[-2000:]


@pytest.mark.parametrize(('device', 'cause'), [('mps', "Apple's GPU"), ('cuda:99', 'it can be')])
def test_a_device_that_cannot_work_is_refused(device, cause):
    with pytest.raises(AnyShotError, match=cause):
        anyshot.Detector('base', device=device)


def test_a_fit_never_deletes_or_renames_what_is_open(tmp_path, monkeypatch):
    def as_on_windows(function):
        def guarded(path, *args, **kwargs):
            process = psutil.Process()
            used = [file.path for file in (*process.open_files(), *process.memory_maps())]
            assert not [name for name in used if Path(name).is_relative_to(Path(path).absolute())]
            calls.append(function.__name__)
            return function(path, *args, **kwargs)

        return guarded

    calls = []
    shorten_fits(monkeypatch, dict(min=2))
    for module, name in ((shutil, 'rmtree'), (os, 'rename'), (os, 'replace')):
        monkeypatch.setattr(module, name, as_on_windows(getattr(module, name)))
    (tags := tmp_path / 'tags.csv').write_text('image,tags\n0001.png,kite\n')
    for _ in range(2):
        anyshot.fit(
            SCENES / 'test', tags=tags, out=tmp_path / 'model', overwrite=True, device='cpu'
        )
    assert set(calls) == {'rmtree', 'rename', 'replace'}
    assert sorted(path.name for path in tmp_path.iterdir()) == ['model', 'tags.csv']


def test_jobs_share_a_cache_where_files_in_use_are_locked(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError(13, 'Access is denied')

    cache = FeatureCache(str(tmp_path))
    cache.put('abc', torch.ones(1))
    monkeypatch.setattr(os, 'replace', refuse)
    cache.put('abc', torch.ones(1))
    with pytest.raises(AnyShotError, match='cannot be written'):
        cache.put('new', torch.ones(1))
    monkeypatch.setattr(os, 'unlink', refuse)
    cache.shrink_to(0)
    assert cache.get('abc') == 1


@pytest.fixture
def upload(tmp_path, monkeypatch):
    """Puts a revision of a model into an empty, offline download cache, as the newest."""
    monkeypatch.setattr(constants, 'HF_HUB_CACHE', str(tmp_path))
    monkeypatch.setattr(constants, 'HF_HUB_OFFLINE', True)

    def add(model, revision):
        folder = tmp_path / f'models--{model.replace("/", "--")}'
        for path in (folder / 'refs/main', folder / 'snapshots' / revision / 'config.json'):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(revision)

    return add


def test_a_new_upload_does_not_reach_stored_models(upload, tmp_path):
    first, second = 'ed25f3a31f01632728cabb09d1542f84ab7b0056', 'b' * 40
    cfg = load_config('configs/unit/maps_dinov2_voc07_full.py')
    for model in ('facebook/dinov2-small', 'someone/their-own'):
        upload(model, first)
        cfg.model.backbone.model_name = model
        Description.of(cfg).write(tmp_path)
        upload(model, second)
        stored = json.loads((tmp_path / 'model.json').read_text())['model']['backbone'][
            'model_name'
        ]
        assert hub.model_file(stored, 'config.json').read_text() == first


@pytest.mark.usefixtures('upload')
def test_offline_the_error_names_the_model_and_the_remedy():
    with pytest.raises(AnyShotError, match=r"'facebook/dinov2-small'.*`anyshot fetch`"):
        anyshot.Detector('base')
