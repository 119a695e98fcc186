"""What ``detect`` writes and refuses to replace, with a stand-in for the network."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot import detecting, scoring
from mmdet_anyshot.apis.anyshot.outputs import checked_model_folder, checked_onnx_file
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.voc import voc_text
from mmdet_anyshot.errors import AnyShotError

BOX = (10.3, 20.4, 40.2, 50.6)
OUTPUTS = [('coco', 'o.json', 'o.json'), ('yolo', 'o', 'o/a.txt'), ('voc', 'o', 'o/a.xml')]


class OneBox:
    """The model's name lists its classes, and it always finds the first."""

    pixels, calls = 10_000, 0
    masks, model = False, SimpleNamespace(with_mask=False)

    def __init__(self, model, *_, **__):
        self.classes = self.known = model.split()
        self.digest = model

    def on_image(self, image, name, size, only=None):
        OneBox.calls += 1
        return PhotoDetections(name, *size, [Detection(self.classes[0], 0.9, BOX)])


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('ANYSHOT_CACHE', str(tmp_path / '.state'))
    for module in (detecting, scoring):
        monkeypatch.setattr(module, 'Detector', OneBox)
    Path('photos').mkdir()
    for name, colour in (('a', 'red'), ('b', 'blue')):
        Image.new('RGB', (80, 60), colour).save(f'photos/{name}.png')


def detect(model='cat', images='photos', **options):
    return anyshot.detect(model, images, overwrite=True, **options)


def assert_refused(message, *arguments, **options):
    def state():
        return OneBox.calls, {p: p.read_bytes() for p in Path().rglob('*') if p.is_file()}

    before = state()
    with pytest.raises(AnyShotError, match=message):
        detect(*arguments, **options)
    assert state() == before


@pytest.mark.parametrize(('kind', 'out', 'file'), OUTPUTS)
def test_our_labels_are_replaced_until_someone_edits_them(kind, out, file):
    detect('cat', out=out, format=kind)
    detect('dog', out=out, format=kind)
    assert read_collection('photos', boxes=out, checked=True).classes == ['dog']
    Path(file).write_text(Path(file).read_text().replace('1', '2', 1))
    assert_refused('has been changed since', out=out, format=kind)


def test_what_release_0_3_wrote_is_replaced():
    detect(out='new.json')
    content = json.loads(Path('new.json').read_text())
    del content['info']['contributor']
    Path('old.json').write_text(json.dumps(content))
    photo = PhotoDetections('a.png', 80, 60, [Detection('cat', 0.75, BOX)])
    Path('photos/a.xml').write_text(voc_text(photo, signed=False))
    for kind, out in (('coco', 'old.json'), ('voc', 'photos')):
        detect('dog', out=out, format=kind)
        assert read_collection('photos', boxes=out, checked=True).classes == ['dog']
    del content['annotations'][0]
    Path('edited.json').write_text(json.dumps(content))
    assert_refused('did not write', out='edited.json')


@pytest.mark.parametrize(('kind', 'out'), [('coco', 'n.csv'), ('coco', 'n'), ('yolo', 'n.csv')])
def test_a_suffix_of_another_format_is_refused(kind, out):
    assert_refused('End its name in .json|Drop the suffix', out=out, format=kind)


def test_labels_that_stay_keep_their_class():
    def names():
        read = read_collection('photos', boxes='labels', checked=True)
        return [read.classes[photo.boxes[0].label] for photo in read.photos]

    yolo = dict(out='labels', format='yolo')
    detect('cat', **yolo)
    detect('dog cat', 'photos/a.png', **yolo)
    assert names() == ['dog', 'cat']
    Path('labels/classes.txt').write_text('cat\ndog\nowl\n')
    detect('owl', 'photos/a.png', **yolo)
    assert names() == ['owl', 'cat']
    assert_refused("lacks 'fox'", 'fox', 'photos/a.png', **yolo)


def test_labels_are_not_put_under_another_list_of_classes():
    Path('labels/photos').mkdir(parents=True)
    Path('labels/photos/classes.txt').write_text('owl')
    assert_refused('other classes', images='.', out='labels', format='yolo')


def test_drawings_are_not_photos_and_replace_only_drawings():
    for _ in range(2):
        assert len(detect(draw='photos/drawn', out='o.json').photos) == 2
    read = read_collection('photos', boxes='o.json', checked=True)
    assert read.classes == ['cat'] and not read.unlisted
    assert not anyshot.evaluate('cat', 'photos', boxes='o.json', checked=True).unlisted
    assert_refused('an input', images='photos/drawn/a.jpg', draw='photos/drawn')
    Image.open('photos/drawn/a.jpg').rotate(180).save('photos/drawn/a.jpg')
    assert_refused('has been changed since', draw='photos/drawn')
    Image.new('RGB', (9, 9)).save('photos/a.jpg')
    assert_refused('did not write', images='photos/a.png', draw='photos')


def test_evaluate_does_not_score_guesses(capsys):
    detect(out='labels', format='yolo')
    with pytest.raises(AnyShotError, match='unedited guesses, in 2 photos'):
        anyshot.evaluate('cat', 'photos', boxes='labels')
    Path('labels/a.txt').write_text('0 .8 .2 .1 .1')
    main(['evaluate', 'cat', 'photos', '--boxes', 'labels'])
    printed = capsys.readouterr().out
    assert 'AP50 0.0 on 1 photos' in printed and 'guesses: 1 photo' in printed


def test_evaluate_asks_what_a_photo_without_a_file_shows():
    Path('photos/classes.txt').write_text('cat')
    Path('photos/a.txt').write_text('0 .3 .6 .4 .5')
    with pytest.raises(AnyShotError, match='--unlabelled empty'):
        anyshot.evaluate('cat', 'photos', boxes='photos')
    for meaning, precision in (('empty', 50), ('unknown', 100)):
        scores = anyshot.evaluate('cat', 'photos', boxes='photos', unlabelled=meaning)
        assert scores.classes['cat'].precision == precision


@pytest.mark.parametrize(
    ('name', 'codec', 'damage'),
    [
        ('v.avi', 'MJPG', lambda data, third: data[: 2 * third]),
        ('v.mkv', 'MJPG', lambda data, third: data[:third]),
        ('v.mp4', 'mp4v', lambda data, third: data[:third] + bytes(third) + data[2 * third :]),
    ],
)
def test_a_damaged_video_says_how_much_was_read(name, codec, damage, capsys):
    video = cv2.VideoWriter(name, cv2.VideoWriter_fourcc(*codec), 10, (80, 60))
    for frame in np.random.default_rng(0).integers(256, size=(30, 60, 80, 3), dtype=np.uint8):
        video.write(frame)
    video.release()
    assert not detect(images=name, out='o', format='yolo', every=29).problems
    Path('o/v_000029.txt').write_text('')
    assert_refused('v_000029.txt', images=name, out='o', format='yolo')
    data = Path(name).read_bytes()
    Path(name).write_bytes(damage(data, len(data) // 3))
    with pytest.raises(SystemExit, match='3'):
        main(['detect', 'cat', name])
    printed = capsys.readouterr()
    frames = printed.out.splitlines()
    assert f'only {len(frames)} of its 30 frames' in printed.err
    assert frames[-1].startswith('v_000029') == name.endswith('.mp4')  # it goes on past a hole


def test_only_a_fitted_model_that_is_no_input_is_replaced():
    def check(out, *inputs):
        return checked_model_folder(out, overwrite=True, inputs=inputs)

    stored = Path(__file__).parents[1] / 'format1'
    for name in ('fitted', 'maps'):
        shutil.copytree(stored / name, name)
    assert check('fitted', 'photos', None) == Path('fitted').resolve()
    for read in ('fitted', 'fitted/tags.csv'):
        with pytest.raises(AnyShotError, match='an input'):
            check('fitted', read)
    shutil.copy('fitted/model.safetensors', 'maps')
    Path('fitted/model.json').write_text('{"modelTopology": {}}')
    for out in ('fitted', 'maps', 'photos'):
        with pytest.raises(AnyShotError, match='other things than a model'):
            check(out)


def test_only_our_onnx_file_is_replaced():
    onnx.save(graph := onnx.ModelProto(), 'theirs.onnx')
    onnx.helper.set_model_props(graph, dict(classes='[]', tokens='1', patch_size='14'))
    onnx.save(graph, 'ours.onnx')
    shutil.copy('photos/a.png', 'photo.onnx')
    assert checked_onnx_file('ours.onnx', overwrite=True) == Path('ours.onnx').resolve()
    for name in ('theirs.onnx', 'photo.onnx'):
        with pytest.raises(AnyShotError, match='did not write'):
            checked_onnx_file(name, overwrite=True)
