"""The stack that existing MMDetection users have: conda-forge's compiled mmcv, on torch 2.1."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT

PACKAGES = [
    'python=3.10',
    'mmcv=2.1.0=cpu*',
    'mmdet=3.3.0',
    'py-opencv=*=headless*',
    'torchvision',
    'pip',
]
CORE_TESTS = [
    'tests/compat/test_stack.py',
    'tests/models/test_unit_equations.py',
    'tests/models/test_class_map_equations.py',
    'tests/models/test_unit_detector.py',
    'tests/models/test_zsyolo.py',
    'tests/datasets',
    'tests/evaluation',
    'tests/apis/test_class_map_training.py::test_novel_boxes_and_masks_are_learned_from_tags_alone',
]

# Stock RoIAlign and NMS, which are what differs between the stacks, and then the shipped base.
DETECT = """
import json, sys, torch
import mmdet_anyshot, mmcv.ops
from matplotlib.cbook import get_sample_data
from mmdet_anyshot.apis import anyshot
ramp = (torch.arange(2 * 20 * 30.0) * 0.7).sin().view(1, 2, 20, 30)
pooled = mmcv.ops.RoIAlign(3, 0.5)(ramp, torch.tensor([[0, 3.3, 4.1, 41.7, 33.2]]))
found = [anyshot.Detector(model, 0.2)(photo).detections for model, photo in (
    sys.argv[1:], ('base', get_sample_data('grace_hopper.jpg', asfileobj=False)))]
print(json.dumps(dict(
    ops=[hasattr(sys.modules['mmcv._ext'], '__file__'), mmcv.ops.roi_align.__module__],
    pooled=pooled.tolist(),
    names=[[d.name for d in photo] for photo in found],
    boxes=[[*d.box, 100 * d.score] for photo in found for d in photo],
)))
"""


def run(*command):
    environment = {**os.environ, 'CUDA_VISIBLE_DEVICES': ''}
    words = list(map(str, command))
    done = subprocess.run(
        words, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture(scope='module')
def compiled():
    """Its Python, with the plugin added as docs/install.md says."""
    if not shutil.which('micromamba'):
        pytest.skip('micromamba, which installs the compiled stack, is absent')
    prefix = ROOT / '.compiled'
    if not (prefix / '.ready').exists():
        run('micromamba', 'create', '-y', '-p', prefix, '-c', 'conda-forge', *PACKAGES)
        added = ['-c', 'requirements/constraints-compiled.txt', '.', 'pytest', 'hypothesis']
        run(prefix / 'bin/python', '-m', 'pip', 'install', *added)
        (prefix / '.ready').touch()
    return prefix / 'bin/python'


def test_the_core_tests_pass_on_it(compiled, tmp_path):
    assert ' passed' in run(
        compiled, '-m', 'pytest', '-q', '--basetemp', tmp_path / 'inner', *CORE_TESTS
    )


def test_its_ops_are_left_alone_and_both_stacks_detect_alike(compiled, trained_unit, scenes):
    given = ('-c', DETECT, trained_unit.checkpoint, scenes / 'test/0001.png')
    theirs, ours = (
        json.loads(run(python, *given).splitlines()[-1]) for python in (compiled, sys.executable)
    )
    assert theirs['ops'][0] and not theirs['ops'][1].startswith('mmdet_anyshot')
    assert theirs['names'] == ours['names'] and all(ours['names'])
    np.testing.assert_allclose(theirs['pooled'], ours['pooled'], atol=1e-5)
    np.testing.assert_allclose(theirs['boxes'], ours['boxes'], atol=2)
