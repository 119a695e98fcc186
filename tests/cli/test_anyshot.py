"""The ``anyshot`` command, on a base that has never seen stars or kites."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import (
    NO_VALIDATION,
    SPLIT,
    changed_keys,
    edited_json,
    shorten_fits,
    weights,
    write_tags,
)
from matplotlib.cbook import get_sample_data
from PIL import Image
from pycocotools.coco import COCO

from mmdet_anyshot.apis import anyshot, load_config, train
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.compat.loop import ResumableIterLoop
from mmdet_anyshot.engine.saved_model import SHIPPED_BASE
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.encoder import Encoder

PORTRAIT = get_sample_data('grace_hopper.jpg', asfileobj=False)


def run(*arguments):
    main(list(map(str, arguments)))


@pytest.fixture(scope='module')
def steps():
    return dict(min=60)


@pytest.fixture(scope='module', autouse=True)
def _short_fits(steps):
    options = {'test_pipeline.1.tokens': 100, 'default_hooks.checkpoint.interval': 5}
    with pytest.MonkeyPatch.context() as patch:
        shorten_fits(patch, steps, options)
        yield


@pytest.fixture
def few_steps(steps, monkeypatch):
    monkeypatch.setitem(steps, 'min', 12)


@pytest.fixture(scope='module')
def base(maps_file, tmp_path_factory):
    options = {'split': dict(SPLIT, novel=[]), 'train_cfg.max_iters': 100, **NO_VALIDATION}
    return train(load_config(maps_file, options, tmp_path_factory.mktemp('base'))).checkpoint.parent


@pytest.fixture(scope='module')
def stars(base, scenes, tmp_path_factory):
    """A model of one class, which every photo that it saw shows."""
    folder = tmp_path_factory.mktemp('stars')
    tags = write_tags(
        folder / 'tags.csv', scenes / 'train.json', {'star': 'Star'}, only_tagged=True
    )
    run('fit', scenes / 'train', '--tags', tags, '--base', base, '--out', folder / 'model')
    return folder / 'model'


@pytest.fixture(scope='module')
def both(stars, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp('both')
    tags = write_tags(folder / 'tags.csv', scenes / 'train.json', {'kite': 'kite'})
    boxes = edited_json(scenes / 'train.json', folder / 'few.json', lambda content: content.update(
        annotations=[a for a in content['annotations'] if a['category_id'] == 7][:3]
    ))  # fmt: skip
    return anyshot.fit(scenes / 'train', tags=tags, boxes=boxes, base=stars, out=folder / 'model')


def test_help_answers_without_pytorch():
    command = [
        sys.executable,
        '-X',
        'importtime',
        Path(sys.executable).with_name('anyshot'),
        '--help',
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert 'fit' in done.stdout and 'torch' not in done.stderr


@pytest.mark.parametrize(('given', 'used'), [(None, 'PASSIVE'), ('ACTIVE', 'ACTIVE')])
def test_fit_sets_how_threads_wait_before_pytorch_loads(monkeypatch, given, used):
    environment, at_import = {'OMP_WAIT_POLICY': given} if given else {}, {}
    monkeypatch.setattr('os.environ', environment)

    def load_jobs():
        at_import.update(environment)
        return lambda job, arguments: None

    monkeypatch.setattr('mmdet_anyshot.cli.command._load_jobs', load_jobs)
    main(['fit', 'photos', '--out', 'model'])
    assert at_import == {'OMP_WAIT_POLICY': used}


def test_the_shipped_base_finds_and_outlines_a_person():
    (person, *_) = anyshot.Detector('base', masks=True)(PORTRAIT).detections
    left, top, right, bottom = person.box
    assert person.name == 'person' and left < 80 and top < 80 and right > 430 and bottom > 540
    outline = np.array(max(person.outlines, key=len), np.float32).reshape(-1, 2)
    face, corner = (cv2.pointPolygonTest(outline, at, False) for at in ((260, 220), (480, 60)))
    assert (face, corner) == (1, -1)
    assert sum(path.stat().st_size for path in SHIPPED_BASE.iterdir()) < 15e6


def test_one_class_in_every_photo_is_learned(stars, scenes, capsys):
    assert sorted(path.name for path in stars.parent.iterdir()) == ['model', 'tags.csv']
    scores = anyshot.evaluate(stars, scenes / 'test', boxes=scenes / 'test.json')
    assert list(scores.classes) == ['Star'] and scores.ap50 > 70
    run('evaluate', stars, scenes / 'test', '--boxes', scenes / 'test.json')
    assert f'Mean AP50 {scores.ap50:.1f} on 20 photos' in capsys.readouterr().out


def star_boxes(model, scenes):
    photos = anyshot.detect(model, scenes / 'test').photos
    return [(*d.box, d.score) for p in photos for d in p.detections if d.name == 'Star']


def test_added_classes_leave_earlier_ones_as_they_were(stars, both, scenes):
    earlier = star_boxes(stars, scenes)
    assert both.classes == ['Star', 'kite'] and earlier
    np.testing.assert_allclose(star_boxes(both.model, scenes), earlier, atol=0.02)
    scores = anyshot.evaluate(both.model, scenes / 'test', boxes=scenes / 'test.json')
    assert scores.classes['kite'].ap50 > 70 and both.findings[0].accuracy > 80


def test_new_labels_improve_an_earlier_models_class_and_spare_the_others(both, scenes, tmp_path):
    """The user now wants only the upper half of each kite."""

    def upper_halves(content):
        content['annotations'] = [a for a in content['annotations'] if a['category_id'] == 7]
        for item in content['annotations']:
            item['bbox'][3] *= 0.45

    train, test = (
        edited_json(scenes / f'{part}.json', tmp_path / f'{part}.json', upper_halves)
        for part in ('train', 'test')
    )
    again = anyshot.fit(scenes / 'train', boxes=train, base=both.model, out=tmp_path / 'again')
    before, after = (
        anyshot.evaluate(m, scenes / 'test', boxes=test).ap50 for m in (both.model, again.model)
    )
    assert before < 30 and after > 60 and "'kite' already" in ' '.join(again.notes)
    np.testing.assert_allclose(
        star_boxes(again.model, scenes), star_boxes(both.model, scenes), atol=0.02
    )


def test_threads_that_share_a_detector_get_what_each_would_alone(both, scenes):
    detector = anyshot.Detector(both.model, min_score=0.2)
    jobs = [
        (Image.open(scenes / f'test/000{n}.png').resize((120 + 20 * n, 128)), '', None, only)
        for n, only in enumerate([None, ['kite'], ['Star'], []] * 2, start=1)
    ]
    alone = [detector.on_image(*job) for job in jobs]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda job: detector.on_image(*job), jobs * 3)) == alone * 3
    assert len({len(photo.detections) for photo in alone}) > 1


def test_a_saved_model_holds_no_training_settings(stars):
    saved = json.loads((stars / 'model.json').read_text())['model']
    assert not saved.keys() & {'train_cfg', 'learning', 'boxed', 'partly_boxed'}


def test_without_a_base_boxes_are_needed_and_suffice(scenes, tmp_path, stars):
    with pytest.raises(SystemExit, match='no photo has one'):
        run(
            'fit',
            scenes / 'train',
            '--tags',
            stars.parent / 'tags.csv',
            '--base',
            'none',
            '--out',
            tmp_path / 'a',
        )
    run(
        'fit',
        scenes / 'train',
        '--boxes',
        scenes / 'train.json',
        '--base',
        'none',
        '--out',
        tmp_path / 'a',
    )
    assert anyshot.evaluate(tmp_path / 'a', scenes / 'test', boxes=scenes / 'test.json').ap50 > 60


@pytest.mark.usefixtures('few_steps')
def test_folders_with_a_bad_photo_and_odd_names(base, scenes, tmp_path, capsys):
    odd = '<img onerror=alert(1)> {{7*7}}'
    for folder, numbers in ((odd, '123'), ('ball', '34')):
        (tmp_path / 'photos' / folder).mkdir(parents=True)
        for number in numbers:
            shutil.copy(scenes / f'train/000{number}.png', tmp_path / 'photos' / folder)
    (tmp_path / 'photos/ball/bad.jpg').write_text('no photo')
    with pytest.raises(SystemExit) as stop:
        run('fit', tmp_path / 'photos', '--base', base, '--out', tmp_path / 'model')
    printed = capsys.readouterr()
    assert stop.value.code == 3 and 'bad.jpg' in printed.err and 'on 4 photos' in printed.out
    report = (tmp_path / 'model/report.html').read_text()
    assert '&lt;img onerror=alert(1)&gt; {{7*7}}' in report and odd not in report
    assert anyshot.Detector(tmp_path / 'model').classes == [odd, 'ball']


@pytest.mark.usefixtures('few_steps')
def test_a_fit_decodes_and_encodes_each_photo_once(base, scenes, tmp_path, monkeypatch):
    (folder := tmp_path / 'photos' / 'star').mkdir(parents=True)
    for name in ('0001.png', '0002.png'):  # this size, once resized, would round to yet another
        Image.open(scenes / 'train' / name).resize((228, 128)).save(folder / name)
    seen, compute = [], Encoder.compute
    monkeypatch.setattr(Encoder, 'compute', lambda *given: seen.append(1) or compute(*given))
    monkeypatch.setattr('mmdet_anyshot.features.encoded.read_photo', None)
    anyshot.fit(folder.parent, base=base, out=tmp_path / 'model')
    assert len(seen) == 2


@pytest.mark.usefixtures('few_steps')
def test_a_fit_without_a_cache_gives_the_same_model(base, scenes, tmp_path, monkeypatch):
    (tags := tmp_path / 'tags.csv').write_text('image,tags\n0001.png,star\n')
    states = []
    for size in ('1', '0'):
        monkeypatch.setenv('ANYSHOT_CACHE', str(tmp_path / f'cache{size}'))
        monkeypatch.setenv('ANYSHOT_CACHE_GB', size)
        fitted = anyshot.fit(scenes / 'train', tags=tags, base=base, out=tmp_path / size)
        states.append(weights(fitted.model / 'model.safetensors'))
    assert not changed_keys(*states) and not (tmp_path / 'cache0').exists()


@pytest.mark.usefixtures('few_steps')
def test_an_interrupted_fit_carries_on_to_the_same_model(
    base, stars, scenes, tmp_path, monkeypatch
):
    def fit(name, **more):
        tags = stars.parent / 'tags.csv'
        anyshot.fit(scenes / 'train', tags=tags, base=base, out=tmp_path / name, **more)
        return weights(tmp_path / name / 'model.safetensors')

    unbroken, run_iter, done = fit('unbroken'), ResumableIterLoop.run_iter, []

    def counted(loop, data):
        done.append(loop.iter)
        if len(done) == 12 + 7:
            raise KeyboardInterrupt
        run_iter(loop, data)

    monkeypatch.setattr(ResumableIterLoop, 'run_iter', counted)
    with pytest.raises(KeyboardInterrupt):
        fit('broken')
    assert not (tmp_path / 'broken').exists()
    assert not changed_keys(unbroken, fit('broken')) and done[19:] == list(range(5, 12))
    with pytest.raises(AnyShotError, match='exists already'):
        fit('broken')
    (tmp_path / 'broken/notes.txt').write_text('mine')
    assert changed_keys(unbroken, fit('broken', overwrite=True, seed=1))
    assert (tmp_path / 'broken/notes.txt').read_text() == 'mine'


def test_detect_writes_a_coco_data_set_for_photos_as_displayed(both, scenes, tmp_path):
    moved, photos = shutil.copytree(both.model, tmp_path / 'moved'), tmp_path / 'photos'
    index = COCO(scenes / 'test.json')
    upright = Image.open(scenes / 'test' / index.imgs[index.getImgIds(catIds=[7])[0]]['file_name'])
    photos.mkdir()
    upright.save(photos / 'a.png')
    exif = Image.Exif()
    exif[274] = 6
    upright.resize((1600, 1280)).rotate(90, expand=True).save(
        photos / 'a.jpg', exif=exif, quality=95
    )
    (photos / 'empty.png').touch()
    arguments = [
        'detect',
        moved,
        photos,
        '--out',
        tmp_path / 'o.json',
        '--masks',
        '--draw',
        tmp_path / 'drawn',
    ]
    with pytest.raises(SystemExit, match='3'):
        run(*arguments)
    found = COCO(tmp_path / 'o.json')
    assert [(p['file_name'], p['width']) for p in found.imgs.values()] == [
        ('a.jpg', 1600),
        ('a.png', 160),
    ]
    large, small = (next(a for a in found.imgToAnns[n] if a['category_id'] == 2) for n in (1, 2))
    np.testing.assert_allclose(np.divide(large['bbox'], 10), small['bbox'], atol=5)
    assert 0.2 < found.annToMask(large).sum() / large['area'] < 1 and large['score'] >= 0.5
    assert len(list((tmp_path / 'drawn').iterdir())) == 2
    with pytest.raises(SystemExit, match='exists already'):
        run(*arguments)
    with pytest.raises(SystemExit, match='would overwrite'):
        run('detect', moved, photos / 'a.jpg', '--draw', photos, '--overwrite')


def test_prelabelling_boxes_exactly_the_tagged_classes(both, scenes, tmp_path):
    (tmp_path / 'tags.csv').write_text('image,tags\n0001.png,STAR\n0002.png,\n0003.png,kite;star\n')
    result = anyshot.detect(both.model, scenes / 'test', tags=tmp_path / 'tags.csv', min_score=1)
    assert [sorted(d.name for d in p.detections) for p in result.photos] == [
        ['Star'],
        [],
        ['Star', 'kite'],
    ]
    assert len(result.unlisted) == 17
    (tmp_path / 'tags.csv').write_text('image,tags\n0001.png,stars\n')
    with pytest.raises(AnyShotError, match="no class named 'stars'"):
        anyshot.detect(both.model, scenes / 'test', tags=tmp_path / 'tags.csv')


def test_a_video_is_read_frame_by_frame(base, scenes, tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / 'clip.avi'), cv2.VideoWriter_fourcc(*'FFV1'), 5, (160, 128)
    )
    for number in range(1, 6):
        video.write(cv2.imread(str(scenes / f'test/000{number}.png')))
    video.release()
    frames = anyshot.detect(base, tmp_path / 'clip.avi', every=2).photos
    assert [frame.photo for frame in frames] == [f'clip_00000{n}.jpg' for n in (0, 2, 4)]
    assert frames[1].detections == anyshot.Detector(base)(scenes / 'test/0003.png').detections != []


@pytest.mark.parametrize(
    ('method', 'names'), [('unit', [*SPLIT['base'], *SPLIT['novel']]), ('zsyolo', ['object'])]
)
def test_a_moved_work_directory_detects_without_its_config(
    method, names, request, scenes, tmp_path
):
    trained = request.getfixturevalue(f'trained_{method}').checkpoint
    moved = shutil.copytree(trained.parent, tmp_path / 'moved')
    for config in moved.rglob('*.py'):
        config.write_text('raise SystemExit')
    assert anyshot.Detector(moved).classes == names
    assert anyshot.evaluate(moved, scenes / 'test', boxes=scenes / 'test.json').ap50 > 50


@pytest.mark.parametrize(
    ('edit', 'message'),
    [
        (lambda c: c['model'].update(map_head=dict(type='os.system', command='')), 'os.system'),
        (lambda c: c['model'].update(map_head=dict(type='CameraMotionCompensation')), 'Camera'),
        (lambda c: c.update(format_version=4), 'later release'),
    ],
)
def test_a_model_that_could_run_code_or_is_too_new_is_refused(stars, tmp_path, edit, message):
    copy = shutil.copytree(stars, tmp_path / 'copy')
    edited_json(stars / 'model.json', copy / 'model.json', edit)
    with pytest.raises(AnyShotError, match=f'model.json cannot be loaded.*{message}'):
        anyshot.Detector(copy)
