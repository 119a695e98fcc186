"""Real kills and write failures, in forked copies of this process."""

import errno
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import time

import pytest
import torch
from helpers import NO_VALIDATION, changed_keys, weights

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features import FeatureCache

FORK = multiprocessing.get_context('fork')
STEPS = 30


@pytest.fixture
def job(maps_file, backbone, tmp_path):
    """Starts a resuming run that writes a checkpoint at each step; ``outcome`` gets its error."""

    def start(name, cache='cache', before=lambda: None, steps=STEPS):
        options = {
            'model.backbone': dict(
                model_name=str(backbone), layers=(0, 1), cache=dict(root=str(tmp_path / cache))
            ),
            'train_dataloader.dataset.indices': 12,
            'train_dataloader.batch_size': 1,
            'train_cfg.max_iters': steps,
            'default_hooks.checkpoint.interval': 1,
            'resume': True,
            **NO_VALIDATION,
        }
        cfg, (outcome, sender) = load_config(maps_file, options, tmp_path / name), FORK.Pipe(False)

        def run():
            torch.set_num_threads(1)  # the parent's thread pool does not survive a fork
            before()
            try:
                sender.send(train(cfg).checkpoint)
            except (AnyShotError, OSError) as error:
                sender.send(str(error))

        process = FORK.Process(target=run)
        process.start()
        process.outcome = outcome
        return process

    return start


def finished(process):
    process.join(120)
    assert process.exitcode == 0
    return process.outcome.recv()


def killed_in_write(number, rng):
    """Dies at the end of that many file writes, with the file cut short, or a moment later."""
    replace, left, cut, pause = (
        os.replace,
        iter(range(number, -1, -1)),
        rng.random() < 0.5,
        rng.random(),
    )

    def dying(scratch, path):
        if next(left, None) == 0:
            if cut:
                os.truncate(scratch, os.path.getsize(scratch) // 2)
                os.kill(os.getpid(), signal.SIGKILL)
            signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            signal.setitimer(signal.ITIMER_REAL, 1e-4 + 0.05 * pause)
        replace(scratch, path)

    return lambda: setattr(os, 'replace', dying)


def test_twenty_kills_change_nothing(job, tmp_path):
    unbroken, rng = weights(finished(job('unbroken', 'other cache'))), random.Random(0)
    for kill in range(20):
        # Two writes start a run. The first runs then fill the cache, and the later ones train.
        process = job(
            'killed',
            before=killed_in_write(rng.randint(2, 8) if kill < 8 else rng.randint(1, 4), rng),
        )
        process.join(120)
        assert process.exitcode == -signal.SIGKILL
        for checkpoint in (tmp_path / 'killed').glob('*.pth'):
            assert weights(checkpoint).keys() == unbroken.keys()
    assert list((tmp_path / 'killed').glob('*.pth')), 'no kill fell after a checkpoint'
    (tmp_path / 'killed/last_checkpoint').write_text('')
    assert not changed_keys(unbroken, weights(finished(job('killed'))))
    assert not list((tmp_path / 'killed').glob('.*.partial'))


def test_two_jobs_fill_one_cache_and_agree(job, tmp_path):
    first, second = (weights(finished(p)) for p in [job(name, steps=3) for name in 'ab'])
    assert not changed_keys(first, second)
    assert FeatureCache(str(tmp_path / 'cache')).usage()[0] == 12 * 2


def test_a_write_that_fails_is_named_and_loses_nothing(job, tmp_path):
    def files_up_to(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    assert 'feature cache' in finished(job('run', before=files_up_to(50_000)))
    job('run', before=killed_in_write(2 + 24 + 2, random.Random(1))).join()
    saved = {path: path.read_bytes() for path in (tmp_path / 'run').glob('*.pth')}
    message = finished(job('run', before=files_up_to(500_000)))
    assert os.strerror(errno.EFBIG) in message and 'iter_' in message
    assert max(saved).read_bytes() == saved[max(saved)]
    assert finished(job('run')).name == f'iter_{STEPS}.pth'


@pytest.mark.system
def test_a_really_full_disk(job, tmp_path):
    (disk := tmp_path / 'disk').mkdir()
    if subprocess.run(['mount', '-t', 'tmpfs', '-o', 'size=30m', 'tmpfs', disk]).returncode:
        pytest.skip('mounting a small disk needs root')
    try:
        unbroken = weights(finished(job('unbroken')))
        job('disk/run', before=killed_in_write(4, random.Random(1))).join()
        with pytest.raises(OSError):
            (disk / 'filler').write_bytes(bytes(40_000_000))
        for cache in ('cache', 'disk/cache'):
            assert os.strerror(errno.ENOSPC) in finished(job('disk/run', cache))
        (disk / 'filler').unlink()
        assert not changed_keys(unbroken, weights(finished(job('disk/run'))))
    finally:
        subprocess.run(['umount', disk], check=True)


def test_the_cache_drops_the_least_recently_used(tmp_path):
    cache, features = FeatureCache(str(tmp_path), max_gb=3.5e-3), torch.zeros(250_000)
    for key in ('aa', 'bb', 'cc', 'aa', 'dd', 'ee'):
        if cache.get(key) is None:
            cache.put(key, features)
        time.sleep(0.02)  # file times are coarse
    assert [key for key in ('aa', 'bb', 'cc', 'dd', 'ee') if cache.get(key) is not None] == [
        'aa',
        'dd',
        'ee',
    ]
    assert cache.usage() == (3, pytest.approx(3e-3, rel=1e-3))
    cache.shrink_to(0)
    assert cache.usage() == (0, 0)


def test_the_command_shows_and_clears_the_cache(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv('ANYSHOT_CACHE', str(tmp_path))
    FeatureCache().put('aa', torch.zeros(9))
    for options, count in (([], 1), (['--keep', '1'], 1), (['--clear'], 0)):
        main(['cache', *options])
        assert f'holds {count} feature maps' in capsys.readouterr().out
