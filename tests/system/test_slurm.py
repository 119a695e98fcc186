"""A one-node Slurm cluster on loopback, with its files, key and ports all its own."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from helpers import ROOT, free_port

from mmdet_anyshot.apis import anyshot, evaluate, load_config

pytestmark = pytest.mark.system
SEARCHED = f'{os.environ["PATH"]}:/usr/sbin'

SETTINGS = """
ClusterName=anyshot
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=cpu Nodes={host} Default=YES State=UP
"""


@pytest.fixture(scope='module')
def cluster(tmp_path_factory):
    """The environment of a user of the cluster."""
    if not all(shutil.which(name, path=SEARCHED) for name in ('munged', 'slurmctld', 'slurmd')):
        pytest.fail('Install Slurm first: apt-get install slurm-wlm munge')
    folder, host = tmp_path_factory.mktemp('slurm'), socket.gethostname().partition('.')[0]
    ports = dict(controller_port=free_port(), node_port=free_port())
    (folder / 'slurm.conf').write_text(
        SETTINGS.format(host=host, folder=folder, user=getpass.getuser(), **ports)
    )
    (folder / 'munge.key').write_bytes(os.urandom(128))
    environment = dict(os.environ, PATH=SEARCHED, SLURM_CONF=str(folder / 'slurm.conf'))
    munge = [
        f'--{name}={folder}/munge.{end}'
        for name, end in (
            ('socket', 'socket'),
            ('key-file', 'key'),
            ('pid-file', 'pid'),
            ('seed-file', 'seed'),
        )
    ]
    daemons = []
    try:
        for command in (['munged', '-F', '-f', *munge], ['slurmctld', '-D'], ['slurmd', '-D']):
            daemons.append(subprocess.Popen(command, env=environment))
            time.sleep(1)
        for _ in range(30):
            state = subprocess.run(['sinfo', '-ho', '%t'], env=environment, capture_output=True)
            if state.stdout.strip() == b'idle':
                break
            time.sleep(1)
        else:
            pytest.fail(f'The node did not come up: {state}')
        tasks = dict(GPUS='2', GPUS_PER_NODE='0', CPUS_PER_TASK='1', PYTHON=sys.executable)
        yield dict(environment, **tasks, GLOO_SOCKET_IFNAME='lo', MASTER_ADDR='127.0.0.1')
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(30)


@pytest.mark.parametrize('method', ['unit_file', 'maps_file', 'zsyolo_file'])
def test_two_tasks_train_and_test_with_no_network(cluster, method, request, tmp_path):
    def run(script, *arguments):
        command = [ROOT / 'tools' / script, 'cpu', 'anyshot', config, *arguments]
        environment = dict(cluster, HF_HUB_OFFLINE='1')
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    config = request.getfixturevalue(method)
    subprocess.run([sys.executable.removesuffix('python') + 'anyshot', 'fetch', config], check=True)
    log = run(
        'slurm_train.sh', tmp_path, '--cfg-options', 'train_cfg.max_iters=40', 'log_level=INFO'
    )
    assert 'GPU number: 2' in log  # MMEngine's name for the number of ranks
    run('slurm_test.sh', tmp_path / 'iter_40.pth', '--work-dir', tmp_path / 'test')
    (tested,) = (tmp_path / 'test').glob('*/2*.json')
    together = json.loads(tested.read_text())
    alone = evaluate(load_config(config, work_dir=tmp_path / 'alone'), tmp_path / 'iter_40.pth')
    assert max(alone.values()) > 1
    assert {key: together[key] for key in alone} == pytest.approx(alone, abs=0.3)


def test_two_tasks_detect_as_one_process(cluster, tmp_path):
    model, photos = ROOT / 'tests/format1/maps', ROOT / 'tests/format1/scenes/train'
    main = 'from mmdet_anyshot.cli.command import main; main()'
    command = [sys.executable, '-c', main, 'detect', model, photos, '--min-score', '0.1']
    done = subprocess.run(
        ['srun', '--ntasks=2', *command, '--out', tmp_path / 'together.json'],
        env=dict(cluster, OMP_NUM_THREADS='1'),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    alone = anyshot.detect(model, photos, min_score=0.1, out=tmp_path / 'alone.json')
    assert done.stdout.count(f'Found {alone.counts.total()} objects in 16 photos.') == 1
    assert (tmp_path / 'together.json').read_text() == (tmp_path / 'alone.json').read_text()
