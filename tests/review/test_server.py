"""Who is let in, and what a session does with the files that it is given."""

import http.client
import io
import json
import os
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from helpers import write_tags
from PIL import ExifTags, Image
from pycocotools.coco import COCO

from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.review.server import Server
from mmdet_anyshot.review.session import Session

BOX = dict(category=1, corners=[1, 2, 30, 40], provenance='drawn')


def ask(link, path='', method='GET', content=None, **headers):
    """``path`` goes as it is, after the link's own unless it starts with a slash."""
    address = urlsplit(link)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request(
        method,
        path if path.startswith('/') else address.path + path,
        content and json.dumps(content),
        {'Content-Type': 'application/json'} | headers,
    )
    answer = connection.getresponse()
    answer.body = answer.read()
    connection.close()
    return answer


def test_only_the_printed_link_from_the_page_itself_gets_in(serve, photos):
    link = (review := serve(photos)).link
    photo = review.session.ids['0001.png']
    paths = ('', 'main.js', 'api/status', f'photos/{photo}/screen', 'download/labels')
    for path in paths:
        assert ask(link, path).status == 200
        assert ask(link, f'/{path}').status == ask(link, f'/wrong/{path}').status == 403
        assert ask(link, path, Host='photos.example').status == 400
        assert ask(link, path, Origin='http://127.0.0.1:1').status == 403
    star = dict(text='star')
    assert ask(link, 'api/classes', 'POST', star, Origin='null').status == 403
    assert review.saved()['categories'] == []
    assert "default-src 'self'" in ask(link).getheader('Content-Security-Policy')
    once = review.server.link_for_once()
    assert ask(once).getheader('Location') == urlsplit(link).path
    assert ask(once).status == 403


def test_only_the_folders_photos_are_served_and_as_they_are_displayed(serve, photos):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new('RGB', (60, 40)).save(photos / 'turned.jpg', exif=exif)
    Image.new('RGB', (9, 9)).save(outside := photos.with_name('private.png'))
    review = serve(photos)
    answer = ask(review.link, f'photos/{review.session.ids["turned.jpg"]}/screen')
    assert Image.open(io.BytesIO(answer.body)).size == (40, 60)
    for path in ('photos/..%2Fprivate.png/full', f'photos/{outside}/full', '../server.py'):
        assert ask(review.link, path).status in (308, 404)
    assert ask(review.link, 'photos/0001.png/full').status == 404


@pytest.mark.parametrize(
    'edit',
    [
        dict(boxes={'a': BOX | dict(corners=[1, 2, 300, 40])}, tags={}),
        dict(boxes={'a': BOX | dict(corners=[1, 2, 1, 40])}, tags={}),
        dict(boxes={'a': BOX | dict(corners=[1, 2, float('nan'), 40])}, tags={}),
        dict(boxes={'a': BOX, 'b': BOX | dict(category=7)}, tags={}),
        dict(boxes={'a': BOX}, tags={'1': 'perhaps'}),
        ['a'],
    ],
)
def test_a_wrong_edit_changes_nothing(serve, photos, edit):
    review = serve(photos)
    ask(review.link, 'api/classes', 'POST', dict(text='star'))
    before, path = review.saved(), f'api/photos/{review.session.ids["0001.png"]}'
    assert ask(review.link, path, 'PATCH', edit).status == 422
    assert review.saved() == before
    assert ask(review.link, 'api/classes', 'POST', dict(text=' STAR')).status == 422


def summary(collection):
    return collection.classes, [
        (p.name, p.tags.tolist(), [(b.label, [round(at, 2) for at in b.corners]) for b in p.boxes])
        for p in collection.photos
    ]


def test_earlier_labels_are_taken_in_once_and_read_back_the_same(serve, photos):
    truth = json.loads(photos.with_suffix('.json').read_text())
    names = {item['name']: item['name'] for item in truth['categories']}
    tags = write_tags(photos.with_name('tags.csv'), photos.with_suffix('.json'), names)
    truth['images'] = truth['images'][:2]
    truth['annotations'] = [item for item in truth['annotations'] if item['image_id'] <= 2]
    (boxes := photos.with_name('boxes.json')).write_text(json.dumps(truth))
    review = serve(photos, tags=tags, boxes=boxes)
    read = read_collection(photos, boxes=review.file)
    assert summary(read) == summary(read_collection(photos, tags, boxes))
    assert len(COCO(review.file).anns) == len(truth['annotations'])
    assert [photo.complete for photo in read.photos] == [None] * 6
    assert set(review.session.upcoming.names(None, ())) == {f'000{n}.png' for n in (3, 4, 5, 6)}

    workspace = review.session.workspace
    workspace.remove_category(workspace.photos['0001.png'].objects[0].category)
    (photos / '0002.png').unlink()  # its labels stay, for when it is back
    assert serve(photos, tags=tags, boxes=boxes).session.workspace.photos == workspace.photos


def test_folders_are_tags_until_the_page_corrects_them(serve, photos):
    for number, folder in enumerate(('fox', 'fox', 'badger'), start=1):
        (photos / folder).mkdir(exist_ok=True)
        (photos / f'000{number}.png').rename(photos / folder / f'{number}.png')
    workspace = (review := serve(photos)).session.workspace
    ids = workspace.category_ids()
    workspace.edit('fox/2.png', {}, {ids['fox']: None})
    workspace.name_category(ids['badger'], 'marten')
    assert summary(read_collection(photos, boxes=review.file)) == (
        ['fox', 'marten'],
        [('badger/3.png', [0, 1], []), ('fox/1.png', [1, 0], []), ('fox/2.png', [-1, 0], [])],
    )


def test_a_new_class_does_not_inherit_the_verdict_of_a_removed_one(serve, photos):
    session = serve(photos).session
    ids = [session.workspace.name_category(None, name) for name in ('star', 'kite')]
    session.fits.model.mkdir()
    findings = [dict(name=n, category=i) for n, i in zip(('star', 'kite'), ids, strict=True)]
    (session.folder / 'verdict.json').write_text(json.dumps(dict(findings=findings)))
    session.workspace.remove_category(ids[1])
    assert serve(photos).session.workspace.name_category(None, 'egg') == ids[1]
    assert serve(photos).session.fits.result['findings'] == findings[:1]


def test_parts_of_a_data_set_open_without_classes(serve, photos):
    photos.rename(photos.with_name('train'))
    (photos.with_name('set') / 'images').mkdir(parents=True)
    photos.with_name('train').rename(photos.with_name('set') / 'images' / 'train')
    assert serve(photos.with_name('set')).saved()['categories'] == []


def test_what_is_not_its_own_is_left_alone(serve, photos, tmp_path):
    with pytest.raises(AnyShotError, match='other things than a review'):
        Session(photos, out=tmp_path)
    theirs = photos.with_suffix('.json').rename(tmp_path / 'labels.json')
    for content, message in ((theirs.read_bytes(), 'did not write'), (b'{"inf', 'is not as')):
        theirs.write_bytes(content)
        with pytest.raises(AnyShotError, match=message):
            Session(photos, out=tmp_path)
        assert theirs.read_bytes() == content
    review = serve(photos)
    with pytest.raises(AnyShotError, match='Another anyshot review'):
        Session(photos)
    with pytest.raises(AnyShotError, match='another --port'):
        Server(review.session, urlsplit(review.link).port)


def test_the_command_listens_on_loopback_and_ends_on_an_interrupt(photos):
    code = 'from mmdet_anyshot.cli.command import main; main()'
    with subprocess.Popen(
        [sys.executable, '-c', code, 'review', photos, '--port', '0'],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | dict(PYTHONPATH=os.pathsep.join(sys.path)),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as command:
        try:
            link = next(line.split()[1] for line in command.stdout if line.startswith('Open'))
            assert json.loads(ask(link, 'api/status').body)['photos'] == 6
            sockets = psutil.Process(command.pid).net_connections()
            assert [own.laddr.ip for own in sockets if own.status == 'LISTEN'] == ['127.0.0.1']
            command.send_signal(signal.SIGINT)
            assert command.wait(120) == 0
        finally:
            command.kill()
