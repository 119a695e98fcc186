"""A wheel, an sdist and a git URL, each in a new environment outside the checkout."""

import json
import subprocess
import sys
import venv

import pytest
from helpers import ROOT
from matplotlib.cbook import get_sample_data

pytestmark = pytest.mark.system


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def new_environment(folder, source):
    venv.create(folder, with_pip=True)
    return [folder / 'bin/pip', 'install', f'mmdet_anyshot[mm] @ {source}']


@pytest.fixture(scope='module')
def sources(tmp_path_factory):
    """Built from the last commit, as a release is."""
    folder = tmp_path_factory.mktemp('sources')
    run('git', 'clone', ROOT, 'clone', cwd=folder)
    run(sys.executable, '-m', 'build', '--outdir', folder, 'clone', cwd=folder)
    (wheel,), (sdist,) = folder.glob('*.whl'), folder.glob('*.tar.gz')
    return dict(
        wheel=wheel.as_uri(), sdist=sdist.as_uri(), git=f'git+file://localhost{folder}/clone'
    )


@pytest.fixture(scope='module')
def dependencies(sources, tmp_path_factory):
    """What one plain install brings. The three share it, as it takes minutes and 6 GB."""
    folder = tmp_path_factory.mktemp('dependencies')
    run(*new_environment(folder, sources['wheel']), cwd=folder)
    run(folder / 'bin/pip', 'uninstall', '-y', 'mmdet_anyshot', cwd=folder)
    yield next(folder.glob('lib/*/site-packages'))
    run('rm', '-rf', folder, cwd=ROOT)


def test_opencv_needs_no_libgl(dependencies):
    linked = run('ldd', next(dependencies.glob('cv2/cv2*.so')), cwd=dependencies)
    assert 'libc.so' in linked and 'libGL' not in linked


@pytest.mark.parametrize('kind', ['wheel', 'sdist', 'git'])
def test_the_main_job_runs_and_the_configs_are_found(kind, sources, dependencies, scenes, tmp_path):
    install = new_environment(tmp_path / 'env', sources[kind])
    next(tmp_path.glob('env/lib/*/site-packages')).joinpath('shared.pth').write_text(
        f'import site; site.addsitedir({str(dependencies)!r})'  # its own .pth files count too
    )
    run(*install, cwd=tmp_path)
    anyshot, python = tmp_path / 'env/bin/anyshot', tmp_path / 'env/bin/python'
    (tmp_path / 'tags.csv').write_text('image,tags\n0001.png,shape\n0002.png,shape\n')
    run(anyshot, 'fit', scenes / 'test', '--tags', 'tags.csv', '--out', 'model', cwd=tmp_path)
    run(anyshot, 'detect', 'model', scenes / 'test/0001.png', '--out', 'found.json', cwd=tmp_path)
    assert json.loads((tmp_path / 'found.json').read_text())['annotations']
    portrait = get_sample_data('grace_hopper.jpg', asfileobj=False)
    assert '\tperson\t' in run(anyshot, 'detect', 'base', portrait, cwd=tmp_path)
    load = 'from mmdet_anyshot.apis import load_config\n'
    load += "print(load_config('configs/unit/unit_r50_coco_k0.py').filename)"
    assert run(python, '-c', load, cwd=tmp_path).startswith(str(tmp_path / 'env'))
