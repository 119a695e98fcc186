import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.logging import HistoryBuffer
from mmengine.runner.checkpoint import CheckpointLoader

from mmdet_anyshot.compat import prepare_stack
from mmdet_anyshot.compat.checkpoints import read_checkpoint
from mmdet_anyshot.errors import AnyShotError


@pytest.mark.skipif(sys.platform != 'linux', reason="it reads the settings of Linux's OpenMP")
def test_a_busy_machine_cannot_take_threads_from_a_convolution():
    openmp = ctypes.CDLL(torch._C.__file__)
    assert openmp.omp_get_dynamic() == 0
    openmp.omp_set_dynamic(1)
    prepare_stack()
    assert openmp.omp_get_dynamic() == 0


def test_a_stock_config_is_found_without_reading_the_model_lists(tmp_path, monkeypatch):
    monkeypatch.delattr('mmengine.config.utils._get_cfg_metainfo')
    file = tmp_path / 'mine.py'
    file.write_text("_base_ = 'mmdet::retinanet/retinanet_r18_fpn_1x_coco.py'")
    assert Config.fromfile(file).model.backbone.depth == 18


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    torch.save({'state_dict': Trap(str(tmp_path / 'sprung'))}, tmp_path / 'trap.pth')
    with pytest.raises(AnyShotError, match='could run code'):
        read_checkpoint(str(tmp_path / 'trap.pth'))
    assert not (tmp_path / 'sprung').exists()


def test_stock_checkpoints_load_without_their_history_or_config(tmp_path):
    hub = dict(
        log_scalars={'loss': HistoryBuffer([1.0], [1])}, runtime_info={'iter': 3}, resumed_keys={}
    )
    meta = dict(config='import os', score=np.float32(2))
    torch.save(
        dict(state_dict={'w': torch.ones(1)}, message_hub=hub, meta=meta), tmp_path / 'stock.pth'
    )
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / 'stock.pth'))
    assert loaded['state_dict']['w'] == 1 and loaded['meta'] == {'score': 2}
    assert loaded['message_hub'] == dict(
        log_scalars={}, runtime_info={'iter': 3}, resumed_keys={'iter': True}
    )


def test_a_truncated_checkpoint_is_named(tmp_path):
    torch.save({'w': torch.ones(999)}, tmp_path / 'cut.pth')
    (tmp_path / 'cut.pth').write_bytes((tmp_path / 'cut.pth').read_bytes()[:2000])
    with pytest.raises(AnyShotError, match=r'cut\.pth is damaged'):
        read_checkpoint(str(tmp_path / 'cut.pth'))


WORKER = """
import multiprocessing, sys
import mmdet_anyshot
from mmdet.datasets.transforms import RandomFlip
# Only stock objects are sent, and this script is not imported again.
code = "from mmdet.registry import MODELS; print('UniT' in MODELS, sent.prob)"
worker = multiprocessing.get_context(sys.argv[1]).Process(
    target=exec, args=(code, dict(sent=RandomFlip(0.25))))
worker.start()
worker.join()
"""


@pytest.mark.parametrize('method', ['spawn', 'forkserver'])
def test_fresh_workers_get_the_patches_and_the_registries(method):
    done = subprocess.run([sys.executable, '-c', WORKER, method], capture_output=True, text=True)
    assert done.stdout == 'True 0.25\n', done.stderr[-2000:]


STARTED = """
import sys, types
if sys.argv[1] == 'command':
    sys.modules['anyshot_command'] = types.ModuleType('anyshot_command')
import mmdet_anyshot.cli.anyshot
slow = 'transformers', 'sklearn', 'scipy.optimize', 'matplotlib.pyplot', 'torch._dynamo', 'sympy'
print(*(name for name in slow if name in sys.modules))
from mmdet.models.task_modules.assigners.hungarian_assigner import linear_sum_assignment
from mmdet.registry import MODELS
print(linear_sum_assignment([[5, 1], [1, 5]])[1], 'UniT' in MODELS, 'RTMDet' in MODELS)
"""


@pytest.mark.parametrize('program', ['command', 'library'])
def test_only_the_command_goes_without_slow_imports(program):
    done = subprocess.run([sys.executable, '-c', STARTED, program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    loaded, working = done.stdout.splitlines()
    assert working == '[1 0] True True'
    assert not loaded if program == 'command' else 'transformers' in loaded


def test_a_timeout_of_years_still_connects():
    script = """
import socket, httpx2, mmdet_anyshot
from huggingface_hub import constants
with socket.create_server(('127.0.0.1', 0)) as silent:
    timeout = httpx2.Timeout(0.01, connect=constants.HF_HUB_ETAG_TIMEOUT)
    httpx2.head(f'http://127.0.0.1:{silent.getsockname()[1]}', timeout=timeout, trust_env=False)
"""
    years = os.environ | {'HF_HUB_ETAG_TIMEOUT': '1500000000'}
    done = subprocess.run([sys.executable, '-c', script], env=years, capture_output=True, text=True)
    assert 'ReadTimeout' in done.stderr.splitlines()[-1]
