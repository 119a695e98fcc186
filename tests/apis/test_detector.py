"""``Detector`` as programs use it, alone, in threads and over ranks."""

import io
import os
import shutil
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from helpers import ROOT, free_port
from PIL import Image
from stand_in import contents, write_clip

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot.parallel import in_order
from mmdet_anyshot.apis.anyshot.photo_inputs import decoded
from mmdet_anyshot.apis.anyshot.ranks import ALONE, joined_ranks
from mmdet_anyshot.collection.detections import Detection
from mmdet_anyshot.errors import AnyShotError

MODEL = ROOT / 'tests/format1/maps'
PHOTOS = sorted((ROOT / 'tests/format1/scenes/train').iterdir())


@pytest.fixture(scope='module')
def detector():
    return anyshot.Detector(MODEL, min_score=0.1, masks=True)


@pytest.fixture(scope='module')
def expected(detector):
    found = [detector(path).detections for path in PHOTOS[:4]]
    assert all(found) and len(set(map(str, found))) == 4
    return found


@pytest.fixture(autouse=True)
def threads():
    """One, unless a test sets more: their number changes the last digits of a sum."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch.set_num_threads
    torch.set_num_threads(before)


def assert_same(results, expected):
    for result, detections in zip(results, expected, strict=True):
        assert result.names.tolist() == [found.name for found in detections]
        np.testing.assert_allclose(result.boxes, [found.box for found in detections], atol=0.05)


def test_every_form_of_a_photo_gives_the_same_pixels():
    image = Image.open(path := PHOTOS[0])
    pixels, exif = np.asarray(image), Image.Exif()
    tensor = torch.from_numpy(pixels.copy()).permute(2, 0, 1)
    exif[274] = 6
    image.rotate(90, expand=True).save(turned := io.BytesIO(), 'PNG', exif=exif)
    forms = [str(path), turned.getvalue(), Image.open(turned), np.asarray(image.convert('RGBA'))]
    forms += [pixels / 255, pixels.astype(int), pixels.astype(np.uint16) * 257]
    forms += [tensor, tensor / 255, tensor.numpy(), tensor.permute(1, 2, 0)]
    for form in forms:
        np.testing.assert_array_equal(decoded(form)[0], pixels)
    np.testing.assert_array_equal(decoded(tensor[:1])[0], pixels[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ('given', 'message'),
    [
        (torch.linspace(-2, 2, 300).view(3, 10, 10), 'normalising'),
        (np.zeros((9, 9, 9)), 'shape'),
        (np.zeros((0, 9, 3), np.uint8), 'shape'),
        (None, 'NoneType is no photo'),
        (b'text', 'not a readable photo'),
        (MODEL, 'Detector.stream'),
    ],
)
def test_what_is_no_photo_is_named(detector, given, message):
    with pytest.raises(AnyShotError, match=message):
        detector(given)


def test_one_photo_many_and_a_batch(detector, expected, threads):
    with PHOTOS[0].open('rb') as file:
        assert_same([detector(file)], expected[:1])
    threads(2)
    assert_same(detector(PHOTOS[:4]), expected)
    assert_same(detector(np.stack([Image.open(path) for path in PHOTOS[:4]])), expected)
    assert detector([]) == []


def test_threads_share_a_detector(detector, expected):
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert_same(pool.map(detector, PHOTOS[:4] * 2), expected * 2)
    assert warnings.filters == filters


def test_streams(detector, expected, threads, tmp_path):
    def camera():
        buffer = np.array(Image.open(PHOTOS[0]))
        for path in PHOTOS[:4]:
            buffer[:] = Image.open(path)
            yield buffer

    threads(2)
    assert_same(detector.stream(camera()), expected)
    write_clip(tmp_path / 'clip.avi', map(Image.open, PHOTOS[:4]))
    frames = list(detector.stream(tmp_path / 'clip.avi', every=2))
    assert_same(frames, expected[::2])
    np.testing.assert_array_equal(frames[1].image, Image.open(PHOTOS[2]))
    shutil.copy(PHOTOS[1], tmp_path / 'b.png')
    (tmp_path / 'a.png').touch()
    assert_same(detector.stream(tmp_path, problems=(problems := {})), expected[1:2])
    assert list(problems) == ['a.png']
    with pytest.raises(AnyShotError, match=r'a\.png'):
        list(detector.stream(tmp_path))


def test_float32_reaches_the_backbone():
    for precision in ('auto', 'float32'):
        detector = anyshot.Detector('base', precision=precision)
        assert detector.model.backbone.encoder.precision == precision
    with pytest.raises(AnyShotError, match='--precision'):
        anyshot.Detector('base', precision='half')


def result(*detections):
    return anyshot.Result('a', 80, 60, list(detections), ['cat', 'dog'], True, np.zeros((60, 80)))


DOG = Detection('dog', 0.75, (10, 20, 30, 50), [[10, 20, 30, 20, 30, 40, 10, 40]])


def test_a_result_as_arrays_and_as_a_picture():
    found, nothing = result(DOG), result()
    assert found.boxes.tolist() == [[10, 20, 30, 50]] and found.scores.tolist() == [0.75]
    assert found.labels.tolist() == [1] and found.counts == dict(cat=0, dog=1)
    assert found.masks[0, 20:40, 10:30].all() and found.masks.sum() == 400
    assert nothing.boxes.shape == (0, 4) and nothing.masks.shape == (0, 60, 80)
    assert found.draw().getpixel((20, 30)) != found.image.getpixel((20, 30)) == (0, 0, 0)
    assert found.draw(np.zeros((120, 160))).getpixel((40, 60)) == found.draw().getpixel((20, 30))


def test_a_result_for_supervision():
    pytest.importorskip('supervision')
    found = result(DOG).to_supervision()
    assert found.area.tolist() == [400] and found.box_area.tolist() == [600]
    assert found.class_id.tolist() == [1] and found['class_name'].tolist() == ['dog']
    assert len(result().to_supervision()) == 0


@pytest.mark.parametrize(('total', 'workers', 'each'), [(1, 1, 1), (3, 3, 1), (12, 6, 2)])
def test_workers_keep_the_order_the_thread_limit_and_little_in_memory(
    total, workers, each, threads
):
    threads(total)
    together, taken = threading.Barrier(workers, timeout=60), []

    def work(number):
        if number < workers:
            together.wait()
        return number, torch.get_num_threads(), threading.get_ident()

    results = []
    for done in in_order(work, (taken.append(n) or n for n in range(60))):
        results.append(done)
        assert len(taken) <= len(results) + 2 * workers
    numbers, counts, idents = zip(*results, strict=True)
    assert numbers == tuple(range(60)) and set(counts) == {each} and len(set(idents)) == workers
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == total


def test_a_batch_script_is_one_process(monkeypatch):
    monkeypatch.setenv('SLURM_NTASKS', '4')
    with joined_ranks('job') as ranks:
        assert ranks is ALONE


JOBS = """
import os
from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.errors import AnyShotError

def jobs(out):
    options = dict(min_score=0.1, masks=True)
    found = anyshot.detect(
        MODEL, 'photos', out=f'{out}/found.json', csv=f'{out}/found.csv', crops=f'{out}/crops',
        **options,
    )
    assert found.rank or list(found.problems) == ['0003b.png']
    anyshot.detect(MODEL, 'clip.avi', out=f'{out}/labels', format='yolo', every=2, **options)

if rank := os.environ.get('RANK'):
    look, seen = anyshot.Detector.on_image, []
    anyshot.Detector.on_image = lambda *given: seen.append(given[2]) or look(*given)
    jobs('together')
    open(f'seen{rank}', 'w').write(' '.join(seen))
    try:
        jobs('together')
    except AnyShotError as error:
        open(f'error{rank}', 'w').write(str(error))
    anyshot.detect(MODEL, f'photos/000{int(rank) + 1}.png', out=f'own{rank}.json')
"""


def test_two_ranks_write_what_one_process_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(PHOTOS[0].parent, 'photos')
    for name in ('0003b', '0020'):
        (tmp_path / f'photos/{name}.png').write_bytes(PHOTOS[0].read_bytes() * (name == '0020'))
    write_clip('clip.avi', map(Image.open, PHOTOS[:5]))
    (tmp_path / 'jobs.py').write_text(script := f'MODEL = {str(MODEL)!r}\n{JOBS}')
    launcher = [sys.executable, '-m', 'torch.distributed.run', '--nproc-per-node=2']
    address = ['--master-addr=127.0.0.1', f'--master-port={free_port()}']
    environment = dict(os.environ, OMP_NUM_THREADS='1', GLOO_SOCKET_IFNAME='lo')
    subprocess.run([*launcher, *address, 'jobs.py'], env=environment, check=True, timeout=600)
    exec(script + "jobs('alone')", {})
    assert contents('together') == contents('alone') and len(contents('alone')) > 20
    first, second = ((tmp_path / f'seen{rank}').read_text().split() for rank in (0, 1))
    assert (len(first), len(second), len({*first, *second})) == (11, 9, 20)
    for rank in (0, 1):
        assert 'exists already' in (tmp_path / f'error{rank}').read_text()
        assert f'000{rank + 1}.png' in (tmp_path / f'own{rank}.json').read_text()
