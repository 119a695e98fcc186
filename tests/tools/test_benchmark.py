"""That the benchmark runs and does its sums. No test here judges a time."""

import subprocess
import sys

import pytest
from helpers import ROOT, write_voc

pytestmark = pytest.mark.usefixtures('tools_on_the_path')


@pytest.fixture
def tools_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'tools')


class Recorded:
    def __init__(self, result, peak):
        self.run = lambda: (result, peak)


def test_ratios_are_taken_within_each_round():
    from benchmarks.measuring import compare

    rounds = [
        {'ours': Recorded({'a': ours}, peak), 'peer': Recorded({'a': peer}, 2)}
        for ours, peer, peak in ((1, 4, 0.5), (10, 20, 0.75), (100, 300, 0.25))
    ]
    lines = list(compare(rounds, [('peer', 'ours')]))
    assert '| ours: a | 10 (1 to 100) | 0.75 |' in lines
    assert lines[-1] == '| peer: a | ours: a | 3 (2 to 4) |'


def test_a_job_that_is_set_aside_stays_out_of_the_total():
    from benchmarks.measuring import Series, compare

    def series(*seconds):
        return Series({n: Recorded(s, 1) for n, s in zip('abc', seconds, strict=True)}, ['a', 'b'])

    lines = list(compare([dict(ours=series(1, 3, 50), peer=series(5, 7, 5))], [('peer', 'ours')]))
    assert lines[-2:] == ['| peer: c | ours: c | 0.1 |', '| peer: total | ours: total | 3 |']


def benchmark(*words):
    line = [sys.executable, ROOT / 'tools/benchmark.py', *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True)


def test_a_case_prints_a_ratio_for_each_part(tmp_path):
    root = tmp_path / 'VOC2007'
    write_voc(root, {'a': [('cat', (9, 9, 80, 80), 0)]})
    (root / 'ImageSets/Main').mkdir(parents=True)
    (root / 'list.txt').rename(root / 'ImageSets/Main/train4k.txt')
    done = benchmark('zsyolo', '--rounds', 1, '--voc', tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count('forward and backward |') == 2 + 4


def test_the_features_and_the_page_are_timed_at_two_sizes():
    done = benchmark('features', '--rounds', 1, '--photos', 2)
    assert '| 20 photos: page: save an edit | 2 photos: page: save an edit |' in done.stdout


def test_missing_photos_are_named(tmp_path):
    assert 'val1k.txt does not exist' in benchmark('start', '--voc', tmp_path).stderr
