"""Videos in a folder of photos."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.frames import find_footage, spacing
from mmdet_anyshot.errors import AnyShotError


def film(name, frames=80):
    """A frame's brightness is three times its number."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*'mp4v'), 25, (64, 48))
    for number in range(frames):
        writer.write(np.full((48, 64, 3), 3 * number, np.uint8))
    writer.release()


@pytest.mark.parametrize(
    ('frames', 'apart'), [(0, 30), (3, 1), (80, 10), (900, 30), (3000, 30), (108_000, 1080)]
)
def test_frames_keep_their_spacing(frames, apart):
    assert spacing(frames) == apart


def test_a_video_is_spread_frames_with_the_tag_of_its_folder(make, monkeypatch):
    film('clips/fox/den.mp4')
    photos = read_collection('clips').photos
    assert [p.name for p in photos] == [f'fox/den_{n:06}.jpg' for n in range(0, 80, 10)]
    assert {(p.video, *p.tags) for p in photos} == {('fox/den.mp4', 1)}
    brightness = [np.mean(Image.open(p.path)) for p in photos]
    assert brightness == pytest.approx(range(0, 240, 30), abs=6)
    assert [p.name for p in Path('clips').rglob('*.*')] == ['den.mp4']
    photos[3].path.unlink()
    assert all(path.exists() for path in find_footage('clips').photos.values())
    monkeypatch.delattr('cv2.VideoCapture')
    assert len(find_footage('clips').photos) == 8


def test_a_table_tags_a_video_or_one_frame(make):
    make('clips/still.jpg', files={'t.csv': 'image,tags\na.mp4,fox\na_000010.jpg,\nstill,fox\n'})
    for name in ('a.mp4', 'a.mov', 'still.mov'):
        film(f'clips/{name}', 8 if name != 'a.mp4' else 80)
    footage = find_footage('clips')
    assert set(footage.video_of.values()) == {'a.mp4', 'a.mov'} and len(footage.photos) == 17
    Path('clips/a.mov').unlink()
    tags = {p.name: p.tags[0] for p in read_collection('clips', 't.csv').photos}
    assert len(tags) == 9 and [name for name in tags if not tags[name]] == ['a_000010.jpg']


def test_a_damaged_video_is_named(make):
    make(files={'clips/fox/bad.mp4': 'no video'})
    with pytest.raises(AnyShotError, match=r'bad\.mp4 is not a readable video'):
        read_collection('clips')
    make('clips/fox/good.jpg')
    assert list(read_collection('clips').problems) == ['fox/bad.mp4']
