import json
import os
import subprocess
import sys

import mmdet.datasets.samplers.multi_source_sampler as stock_sampler
import pytest
from helpers import ROOT, free_port
from mmdet.registry import DATASETS
from mmengine.runner import set_random_seed

from mmdet_anyshot.apis import evaluate, load_config
from mmdet_anyshot.apis.config import finetune_stage


def two_ranks(script, *arguments):
    environment = dict(
        os.environ, PYTHON=sys.executable, PORT=str(free_port()), CUDA_VISIBLE_DEVICES=''
    )
    done = subprocess.run(
        [ROOT / 'tools' / script, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


# With one photo a step, a rank often has no boxes, no tags or no novel class.
@pytest.mark.parametrize(
    ('method', 'dataset', 'last'),
    [
        ('unit_file', 'TwoStreamDataset', 'iter_2.pth'),
        ('maps_file', 'BoxesAndTagsDataset', 'iter_4.pth'),
    ],
)
def test_two_ranks_train_both_stages_once_and_score_as_one_process(
    method, dataset, last, request, tmp_path
):
    config = request.getfixturevalue(method)
    options = [f'train_dataloader.dataset.type={dataset}', 'train_dataloader.batch_size=1']
    options += ['train_cfg.max_iters=60', 'finetune.shots=1']
    log = two_ranks('dist_train.sh', config, '2', '--work-dir', tmp_path, '--cfg-options', *options)
    assert log.count('training it first') == 1
    together = json.loads((tmp_path / 'metrics.json').read_text())
    assert together['coco/all/bbox_AP50'] > 1
    # The ranks sum with fewer threads, which can reorder two nearly equal scores.
    alone = evaluate(load_config(config, work_dir=tmp_path / 'alone'), tmp_path / last)
    assert alone == pytest.approx(together, abs=0.3)


def test_two_ranks_test_as_one_process(zsyolo_file, trained_zsyolo, tmp_path):
    two_ranks('dist_test.sh', zsyolo_file, trained_zsyolo.checkpoint, '2', '--work-dir', tmp_path)
    together = json.loads(next(tmp_path.glob('*/2*.json')).read_text())
    alone = trained_zsyolo.metrics
    assert {key: together[key] for key in alone} == pytest.approx(alone, abs=0.3)


def test_ranks_draw_other_photos_from_both_streams_and_the_same_shots(unit, monkeypatch):
    cfg = unit({'finetune.shots': 2, 'train_dataloader.dataset.type': 'TwoStreamDataset'})
    drawn, shots = [], []
    for rank in (0, 1):
        monkeypatch.setattr(stock_sampler, 'get_dist_info', lambda rank=rank: (rank, 2))
        set_random_seed(rank)
        streams = DATASETS.build(cfg.train_dataloader.dataset)
        sampler = iter(stock_sampler.MultiSourceSampler(streams, 4, [1, 1], seed=0))
        drawn.append({next(sampler) for _ in range(40)})
        assert sum(index < streams.cumulative_sizes[0] for index in drawn[-1]) == 20
        few = DATASETS.build(finetune_stage(cfg, '').train_dataloader.dataset)
        shots.append([few.get_data_info(index) for index in range(len(few))])
    assert not drawn[0] & drawn[1] and shots[0] == shots[1]
