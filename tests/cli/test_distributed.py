import json
import os
import socket
import subprocess
import sys

import pytest
from helpers import ROOT

from mmdet_anyshot.apis import evaluate


def test_two_ranks_train_both_stages_once_and_score_as_one_process(unit, unit_file, tmp_path):
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        port = probe.getsockname()[1]
    # With one photo a step from two streams, a rank often has no boxes or no tags.
    options = ['train_dataloader.dataset.type=TwoStreamDataset', 'train_dataloader.batch_size=1']
    options += ['train_cfg.max_iters=60', 'finetune.shots=1']
    command = [
        ROOT / 'tools/dist_train.sh',
        unit_file,
        '2',
        '--work-dir',
        tmp_path,
        '--cfg-options',
        *options,
    ]
    environment = dict(os.environ, PYTHON=sys.executable, PORT=str(port), CUDA_VISIBLE_DEVICES='')
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count('training it first') == 1
    together = json.loads((tmp_path / 'metrics.json').read_text())
    assert together['coco/all/bbox_AP50'] > 1
    # The ranks sum with fewer threads, which can reorder two nearly equal scores.
    assert evaluate(unit(), tmp_path / 'iter_2.pth') == pytest.approx(together, abs=0.3)
