"""Tables, crops, films, the layout for YOLO tools, and runs that are killed."""

import csv
import errno
import itertools
import multiprocessing
import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from stand_in import StandIn, contents, shown, write_clip, write_photos

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot import detecting, run_output, spool
from mmdet_anyshot.apis.anyshot.picture_output import class_folders
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detection_tables import as_text
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.videos import Video
from mmdet_anyshot.errors import AnyShotError

YOLO = dict(out='out', format='yolo')


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('ANYSHOT_CACHE', str(tmp_path / '.state'))
    monkeypatch.setattr(detecting, 'Detector', StandIn)
    monkeypatch.setattr(run_output, 'BATCH', 3)
    write_photos('photos', 8)
    write_clip('clip.avi', map(shown, range(16)))


def detect(images='photos', model='cat|dog', **options):
    return anyshot.detect(model, images, **options)


def interrupt(at, *arguments, **options):
    def stop(result, calls=itertools.count(1)):  # noqa: B008
        if next(calls) == at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect(*arguments, each=stop, **options)


def rows(path):
    return list(csv.reader(Path(path).read_text(encoding='utf-8-sig').splitlines()))


def box_counts(boxes='out', **options):
    read = read_collection('photos', boxes=boxes, **options)
    assert not read.problems
    return {photo.name: len(photo.boxes) for photo in read.photos}


def test_tables_have_each_detection_and_each_photo(capsys):
    Path('photos/01.png').rename('photos/=1+1.png')
    main(['detect', 'chât|@dog', 'photos', '--csv', 'found.csv', '--counts', 'counts.csv'])
    assert capsys.readouterr().out.startswith('Found 12 objects in 8 photos.')
    assert rows('found.csv')[:3] == [
        ['photo', 'class', 'score', 'left', 'top', 'right', 'bottom'],
        ['02.png', 'chât', '0.75', '10.25', '20.5', '20.25', '50.5'],
        ['02.png', "'@dog", '0.75', '22.25', '20.5', '32.25', '50.5'],
    ]
    counts = rows('counts.csv')
    assert counts[:2] == [['photo', 'chât', "'@dog"], ['00.png', '0', '0']]
    assert counts[3] == ['03.png', '2', '1'] and counts[8:] == [["'=1+1.png", '1', '0']]
    detect('clip.avi', every=3, counts='counts.csv', overwrite=True)
    assert rows('counts.csv')[2] == ['clip_000003.jpg', '3', '0.3', '2', '1']
    Path('counts.csv').write_text('mine')
    Path('new.csv.part').write_text('mine')
    for place in ('counts.csv', 'new.csv'):
        with pytest.raises(AnyShotError, match='did not write'):
            detect(counts=place, overwrite=True)
    with pytest.raises(AnyShotError, match='same place'):
        detect(csv='a.csv', counts='a.csv')


def test_names_stay_text():
    for name in ('=A1', '+1', '-x', ' @a', '007', '1e5', '3-4', '1/2', '5%', 'TRUE', 'MARCH1'):
        assert as_text(name) == f"'{name}"
    assert as_text('a;=1') == "a;'=1"
    for name in ('10', 'hard-hat', '001.jpg', '10 of clubs', 'may', 'e'):
        assert as_text(name) == name


def test_crops_are_cut_at_full_size_and_give_way_to_new_ones():
    pixels = np.zeros((600, 800, 3), np.uint8)
    pixels[..., 0], pixels[20:51, 10:21, 1] = 60, 255
    Image.fromarray(pixels).save('photos/large.png')
    detect(crops='photos/crops')
    crop = np.asarray(Image.open('photos/crops/cat/large_1.jpg'))
    assert crop.shape == (31, 11, 3) and crop[..., 1].min() > 240
    assert len(find_originals('photos')) == 9 and len(find_originals('photos/crops')) == 13
    shown(1).save('photos/03.png')
    detect(crops='photos/crops', overwrite=True)
    assert [path.name for path in Path('photos/crops').rglob('03_*')] == ['03_1.jpg']
    shown(0).save('photos/crops/dog/03_7.jpg')
    with pytest.raises(AnyShotError, match=r'03_7\.jpg'):
        detect(crops='photos/crops', overwrite=True)


def test_a_class_name_stays_within_its_folder():
    names = ['../up', '..', 'a/b', 'a:b', 'CON', 'chât']
    assert [*class_folders(names).values()] == ['_._up', '__', 'a_b', 'a_b_', '_CON', 'chât']


def test_a_video_is_drawn_at_its_own_pace():
    for _ in range(2):
        detect('clip.avi', draw='drawn.mp4', every=2, overwrite=True)
    film = Video(Path('drawn.mp4'))
    assert (film.stated, film.rate) == (8, 5)
    blank, boxed = (np.asarray(frame, float) for _, frame in itertools.islice(film, 2))
    assert blank.std(axis=(0, 1)).max() < 3 < boxed.std(axis=(0, 1)).min()
    with pytest.raises(AnyShotError, match='an input'):
        detect('drawn.mp4', draw='drawn.mp4', overwrite=True)
    with pytest.raises(AnyShotError, match='Only a video'):
        detect(draw='photos.mp4')


def test_the_results_read_like_a_list_from_the_disk(monkeypatch):
    monkeypatch.setattr(spool, '_IN_MEMORY', 100)
    seen = []
    result = detect(each=seen.append)
    assert result.photos == seen == pickle.loads(pickle.dumps(result)).photos
    assert result.photos[-2:] == seen[6:] and result.counts == dict(cat=8, dog=4)
    assert result.photos[3].image.getpixel((0, 0)) == shown(3).getpixel((0, 0))


def test_yolo_labels_also_lie_where_training_tools_look():
    Path('photos/images').mkdir()
    shown(1).save('photos/images/a.png')
    shown(2).save('photos/00.jpg')
    for model in ('owl', 'no|dog'):
        detect(model=model, overwrite=True, **YOLO)
    data = yaml.safe_load(Path('out/data.yaml').read_text())
    assert data == dict(train='images', val='images', names={0: 'no', 1: 'dog'})
    for photo, labels, image, copy in (
        ('02.png', '02.txt', 'images/02.png', 'labels/02.txt'),
        ('00.jpg', '00.jpg.txt', 'images/00.jpg.jpg', 'labels/00.jpg.txt'),
        ('images/a.png', 'images/a.txt', 'images/images/a.png', 'images/labels/a.txt'),
    ):
        assert Path('out', image).samefile(f'photos/{photo}')
        assert Path('out', copy).read_text() == Path('out', labels).read_text() != ''
    assert sum(box_counts(checked=True).values()) == 15
    assert len(find_originals('.')) == len(find_originals('out')) == 10


def test_an_edit_counts_in_either_copy_of_a_label():
    detect(**YOLO)
    row = '0 .8 .2 .1 .1\n'
    Path('out/02.txt').write_text(row)
    Path('out/labels/03.txt').write_text(row)
    Path('out/07.txt').unlink()
    assert box_counts() == {'02.png': 1, '03.png': 1}
    assert '07.png' not in box_counts(checked=True)
    Path('out/classes.txt').write_text('kitten\ndog\n')
    assert read_collection('photos', boxes='out').classes == ['kitten']
    with pytest.raises(AnyShotError, match='changed since'):
        detect('photos/03.png', overwrite=True, **YOLO)
    Path('out/03.txt').write_text(row * 2)
    with pytest.raises(AnyShotError, match='other boxes for one photo'):
        box_counts()


def test_photos_that_detect_did_not_see_are_not_taken_for_empty():
    for number in range(1, 4):
        detect(f'photos/0{number}.png', overwrite=True, **YOLO)
        Path(f'out/0{number}.txt').write_text('0 .8 .2 .1 .1\n')
    assert len(box_counts()) == 3


@pytest.mark.parametrize('out', ['photos', 'theirs'])
def test_no_layout_is_laid_over_a_persons_folders(out):
    write_photos('theirs/images', 1)
    (note,) = detect(out=out, format='yolo', overwrite=True).notes
    assert 'got no images and labels' in note and Path(out, '01.txt').exists()
    assert not Path(out, 'labels').exists() and not Path(out, 'data.yaml').exists()


def test_a_videos_layout_has_its_frames_and_only_outlines():
    for _ in range(2):
        detect('clip.avi', every=5, masks=True, overwrite=True, **YOLO)
    assert list(find_originals('out/images')) == [f'clip_0000{n:02}.jpg' for n in (0, 5, 10, 15)]
    lines = [
        line for file in Path('out/labels').iterdir() for line in file.read_text().splitlines()
    ]
    assert sorted(len(line.split()) for line in lines) == [7, 7, 7, 9, 9, 9]


def _killed_at(step, images, options):
    """SIGKILL before each renaming and each photo in turn. Notes the photos that were begun."""
    steps = itertools.count()

    def counted(function, note):
        def call(*arguments):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            with open('begun', 'a') as file:
                file.write(note(*arguments))
            return function(*arguments)

        return call

    os.replace = counted(os.replace, lambda *_: '')
    StandIn.on_image = counted(StandIn.on_image, lambda _, image, name, *rest: f'{name}\n')
    detect(images, **options)


@pytest.mark.filterwarnings('ignore:This process')
@pytest.mark.parametrize(
    ('images', 'options'),
    [
        ('photos', dict(out='out/labels', format='yolo', draw='out/drawn', crops='out/crops')),
        ('photos', dict(out='out/found.json', csv='out/found.csv')),
        (
            'clip.avi',
            dict(out='out/l', format='yolo', every=2, counts='out/n.csv', draw='out/v.mp4'),
        ),
    ],
)
def test_killed_again_and_again_it_ends_as_an_unbroken_run(images, options, monkeypatch):
    monkeypatch.setattr('torch.get_num_threads', lambda: 1)
    detect(images, **options)
    Path('out').rename('unbroken')
    for kills in itertools.count():
        child = multiprocessing.get_context('fork').Process(
            target=_killed_at, args=(kills + 1, images, options)
        )
        child.start()
        child.join()
        if child.exitcode != -signal.SIGKILL:
            break
    assert child.exitcode == 0 and kills >= 3
    assert contents('out') == contents('unbroken')
    begun = Path('begun').read_text().split()
    # Only a photo whose pictures were being saved is begun again.
    assert len(set(begun)) == 8 and len(begun) <= 8 + kills * ('draw' in options)


def test_it_writes_as_it_goes_and_keeps_edits_made_meanwhile():
    options = YOLO | dict(counts='counts.csv')
    interrupt(5, **options)
    assert len(rows('counts.csv.part')) == 6 and not Path('counts.csv').exists()
    Path('out/01.txt').write_text('1 .8 .2 .1 .1\n')
    shown(3).save('photos/02.png')
    shown(1).save('photos/00a.png')
    Path('photos/04.png').unlink()
    result = detect(**options)
    assert 'after the 3 photos' in result.notes[0] and box_counts() == {'01.png': 1}
    found = [(photo.photo[:-4], len(photo.detections)) for photo in result.photos]
    assert found[:6] == [('00', 0), ('00a', 1), ('01', 1), ('02', 3), ('03', 3), ('05', 1)]
    assert [row[0] for row in rows('counts.csv')[1:]] == [photo.photo for photo in result.photos]
    assert len(Path('out/02.txt').read_text().splitlines()) == 3


def test_another_runs_results_are_neither_mixed_in_nor_lost():
    interrupt(5, out='o.json')
    for other in (dict(model='owl'), dict(min_score=0.1), dict(images='clip.avi')):
        with pytest.raises(AnyShotError, match='holds 5 photos of an interrupted'):
            detect(out='o.json', **other)
    assert detect(model='owl', out='o.json', overwrite=True).counts == dict(owl=12)


def test_it_carries_on_after_a_full_disk(monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, 'No space left on device')

    with monkeypatch.context() as patch, pytest.raises(OSError, match='No space'):
        patch.setattr(Path, 'write_bytes', full)
        detect(**YOLO)
    assert 'Carried on' in detect(**YOLO).notes[0]
    assert sum(box_counts(checked=True).values()) == 12


def test_a_record_that_a_kill_left_empty_is_no_obstacle():
    interrupt(1, **YOLO)
    Path('out/.anyshot-record').touch()
    Path('out/classes.txt').write_text('cat\ndog\n')
    assert len(detect(**YOLO).photos) == len(box_counts(checked=True)) == 8


def test_two_runs_do_not_write_one_output():
    def second(result):
        with pytest.raises(AnyShotError, match='Another detect'):
            detect(out='o.json')

    assert len(detect(out='o.json', each=second).photos) == 8


def test_a_stopped_run_leaves_no_old_label_under_new_names():
    detect(**YOLO)
    interrupt(4, model='owl', overwrite=True, **YOLO)
    assert box_counts(checked=True) == {'00.png': 0, '01.png': 1, '02.png': 2}
