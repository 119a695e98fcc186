from types import SimpleNamespace

import pytest
from helpers import CONFIGS

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.config import finetune_stage
from mmdet_anyshot.engine import batch_scaling, forecast


def scaled(cfg):
    batch_scaling.scale_to_batch(cfg)
    assert batch_scaling.scale_to_batch(cfg) is None
    return pytest.approx(cfg.optim_wrapper.optimizer.lr), cfg.train_cfg.get('max_iters')


PAPER, FOURFOLD = [100, 210_000, 250_000], [400, 840_000, 1_000_000]


# The paper has 16 photos a step, and 8 in fine-tuning. One rank has 4 and 2.
@pytest.mark.parametrize(
    ('ranks', 'options', 'base', 'schedule', 'finetune'),
    [
        (1, {}, (0.005, 1_080_000), FOURFOLD, (0.00025, 2000)),
        (4, {}, (0.02, 270_000), PAPER, (0.001, 500)),
        (8, {}, (0.04, 135_000), [50, 105_000, 125_000], (0.002, 250)),
        (1, {'optim_wrapper.accumulative_counts': 4}, (0.02, 1_080_000), FOURFOLD, (0.001, 2000)),
        (1, {'train_dataloader.batch_size': 16}, (0.02, 270_000), PAPER, (0.00025, 2000)),
        (1, {'train_cfg.max_iters': 20, 'finetune.max_iters': 5}, (0.005, 20), PAPER, (0.00025, 5)),
        (1, {'train_cfg': dict(max_iters=20)}, (0.005, 20), PAPER, (0.00025, 2000)),
        (1, {'optim_wrapper.optimizer.lr': 0.01}, (0.01, 1_080_000), FOURFOLD, (0.00025, 2000)),
        (1, {'scale_to_batch': False}, (0.02, 270_000), PAPER, (0.001, 500)),
        (1, {'auto_scale_lr.enable': True}, (0.02, 270_000), PAPER, (0.001, 500)),
    ],
)
def test_both_stages_suit_the_batch(monkeypatch, ranks, options, base, schedule, finetune):
    monkeypatch.setattr(batch_scaling, 'get_world_size', lambda: ranks)
    cfg = load_config(CONFIGS / 'unit/unit_r50_coco_k10.py', options)
    assert scaled(finetune_stage(cfg, 'base.pth')) == finetune and scaled(cfg) == base
    warm_up, decay = cfg.param_scheduler
    assert [warm_up.end, *decay.milestones] == schedule


def test_epochs_stay_and_a_warm_up_in_steps_stretches():
    path = CONFIGS / 'zsyolo/zsretina_r50-fpn_voc_10-10-1.py'
    cfg = load_config(path, {'train_dataloader.batch_size': 4})
    assert scaled(cfg) == (0.00025, None) and cfg.train_cfg.max_epochs == 24
    assert (cfg.param_scheduler[0].end, cfg.param_scheduler[1].milestones) == (2000, [16, 22])


def test_the_forecast_leaves_out_the_slow_first_step(monkeypatch):
    monkeypatch.setattr(
        forecast, 'time', SimpleNamespace(perf_counter=iter([99, 105, 111, 117]).__next__)
    )
    said, hook = [], forecast.ForecastHook()
    logger = SimpleNamespace(log=lambda level, text: said.append(text))
    for step in range(4):
        hook.after_train_iter(SimpleNamespace(iter=step, max_iters=43_203, logger=logger))
    assert said == [
        'Expected time: about 3 days for all 43,203 steps, at 6.00 s a step. 3 days to go.'
    ]
