from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.visualization import lettering
from mmdet_anyshot.visualization.drawing import drawn

FONTS = Path(matplotlib.get_data_path(), 'fonts', 'ttf')
GREY = (90, 90, 90)


def picture(size, boxes, name='sheep'):
    found = PhotoDetections('a.jpg', *size, [Detection(name, 0.9, box) for box in boxes])
    return np.asarray(drawn(Image.new('RGB', size, GREY), found, [name]))


def untouched(pixels, box, margin):
    left, top, right, bottom = box
    return (pixels[top + margin : bottom - margin, left + margin : right - margin] == GREY).all()


def ink(pixels):
    return pixels.max(axis=2) < 60


@pytest.fixture
def install_fonts(monkeypatch):
    def install(*names):
        monkeypatch.setattr(lettering, '_system_fonts', lambda: [str(FONTS / n) for n in names])
        lettering.lettering.cache_clear()

    yield install
    lettering.lettering.cache_clear()


@pytest.mark.parametrize(('name', 'romanised'), [('猫', 'Mao'), ('ねこ', 'neko')])
def test_a_name_that_no_font_has_is_romanised(install_fonts, name, romanised):
    install_fonts('LastResortHE-Regular.ttf', 'absent.ttf')
    boxes = [(50, 50, 150, 150)]
    assert (picture((300, 200), boxes, name) == picture((300, 200), boxes, romanised)).all()


def test_a_name_keeps_its_script_in_a_font_that_has_it(install_fonts):
    install_fonts('cmr10.ttf', 'STIXGeneral.ttf')
    assert lettering.lettering('の') == ('の', str(FONTS / 'STIXGeneral.ttf'))
    assert lettering.lettering('кошка') == ('кошка', str(FONTS / 'DejaVuSans-Bold.ttf'))


@pytest.mark.parametrize(
    ('size', 'box'),
    [
        ((8000, 200), (4000, 20, 4150, 180)),
        ((8000, 100), (7900, 0, 8000, 100)),
        ((120, 6000), (10, 0, 110, 90)),
    ],
)
def test_on_a_panorama_the_whole_label_shows_beside_its_box(size, box):
    pixels = picture(size, [box])
    assert untouched(pixels, box, margin=3)
    assert ink(pixels).sum() == pytest.approx(
        ink(picture((400, 200), [(50, 50, 150, 150)])).sum(), rel=0.2
    )


def test_a_crowd_stays_visible_and_is_named():
    boxes = [(x, y, x + 24, y + 24) for x in range(5, 1180, 30) for y in range(5, 580, 30)]
    pixels = picture((1200, 600), boxes)
    hidden = sum(not untouched(pixels, box, margin=3) for box in boxes)
    assert len(boxes) == 800 and hidden <= 20 and ink(pixels).sum() > 200


def test_a_photo_without_detections_is_unchanged():
    assert (picture((60, 40), []) == GREY).all()
