import json

import pytest
from filelock import FileLock
from helpers import NO_VALIDATION

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.compat.checkpoints import read_checkpoint
from mmdet_anyshot.compat.loop import ResumableIterLoop
from mmdet_anyshot.engine.run_digest import format_1_digest
from mmdet_anyshot.errors import AnyShotError


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


def assert_refused(cfg, folder, message):
    before = contents(folder)
    with pytest.raises(AnyShotError, match=message):
        train(cfg)
    assert contents(folder) == before


def interrupted(cfg, monkeypatch, step):
    run_iter = ResumableIterLoop.run_iter

    def crash(loop, data):
        if loop.iter == step:
            raise KeyboardInterrupt
        run_iter(loop, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ResumableIterLoop, 'run_iter', crash)
        train(cfg)


def test_training_again_replaces_no_run(unit, tmp_path, monkeypatch):
    options = {**NO_VALIDATION, 'default_hooks.checkpoint.interval': 2}
    interrupted(unit({**options, 'model.alpha': 3}), monkeypatch, 0)  # leaves nothing to lose
    interrupted(unit(options), monkeypatch, 3)
    assert 'alpha' not in load_config(tmp_path / 'run/unit.py').model
    assert_refused(unit(options), tmp_path, 'an unfinished run. Add --resume')
    last = train(unit({**options, 'resume': True})).checkpoint
    for more in ({}, {'model.alpha': 2}, {'finetune.shots': 1}):
        assert_refused(unit(options | more), tmp_path, 'a finished run')
    earlier = {**options, 'resume_from': str(last.with_name('iter_2.pth'))}
    assert_refused(unit(earlier), tmp_path, 'would replace iter_4.pth')
    assert_refused(unit({'resume_from': str(tmp_path / 'iter_4.pth')}), tmp_path, 'another run')


@pytest.mark.parametrize('resume', [False, True])
@pytest.mark.parametrize('name', ['model.safetensors', 'model.json', 'epoch_3.pth', 'run.json'])
def test_a_model_or_a_foreign_run_is_left_alone(unit, tmp_path, name, resume):
    (tmp_path / 'run').mkdir()
    (tmp_path / 'run' / name).write_text('{"theirs": 1}')
    assert_refused(unit({'resume': resume}), tmp_path, 'Give another --work-dir')


def test_two_jobs_do_not_share_a_work_directory(unit, tmp_path):
    (tmp_path / 'run').mkdir()
    with FileLock(tmp_path / 'run/.lock'), pytest.raises(AnyShotError, match='Another job'):
        train(unit())


def test_a_config_in_its_work_directory_is_not_written_over(unit_file, tmp_path):
    (config := tmp_path / 'mine.py').write_text(text := f'_base_ = {str(unit_file)!r}')
    train(load_config(config, {**NO_VALIDATION, 'train_cfg.max_iters': 1}, tmp_path))
    assert config.read_text() == text


FOR_TWICE_THE_BATCH = {
    **NO_VALIDATION,
    'auto_scale_lr': dict(enable=False, base_batch_size=8),
    'default_hooks.checkpoint.interval': 1,
}


def rate_and_steps(trained):
    (group, *_) = read_checkpoint(str(trained.checkpoint))['optimizer']['param_groups']
    return group['initial_lr'], int(trained.checkpoint.stem.removeprefix('iter_'))


def test_a_scaled_run_says_so_and_resumes_scaled(unit, monkeypatch, capfd):
    interrupted(unit(FOR_TWICE_THE_BATCH), monkeypatch, 1)
    assert 'is 0.001 in place of 0.002, and there are 8 steps' in capfd.readouterr().out
    assert rate_and_steps(train(unit({**FOR_TWICE_THE_BATCH, 'resume': True}))) == (0.001, 8)


def test_mmengines_scaling_changes_the_rate_once_and_not_the_steps(unit):
    cfg = unit(FOR_TWICE_THE_BATCH)
    cfg.auto_scale_lr.enable = True
    assert rate_and_steps(train(cfg)) == (0.001, 4)


def test_a_run_of_format_1_ends_on_the_schedule_that_it_began(unit, tmp_path, monkeypatch):
    cfg = unit({**FOR_TWICE_THE_BATCH, 'resume': True})
    with monkeypatch.context() as patch:
        patch.setattr(
            'mmdet_anyshot.engine.batch_scaling.MarkScaledHook.before_save_checkpoint',
            lambda *_, **__: None,
        )
        interrupted(unit({**FOR_TWICE_THE_BATCH, 'scale_to_batch': False}), monkeypatch, 1)
    record = dict(training=format_1_digest(cfg), checkpoint=None, format_version=1)
    (tmp_path / 'run/run.json').write_text(json.dumps(record))
    interrupted(cfg, monkeypatch, 2)
    assert rate_and_steps(train(cfg)) == (0.002, 4)
