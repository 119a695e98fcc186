import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from mmdet_anyshot.collection.photos import UnreadablePhoto, find_photos, photo_size, read_photo

SQUARE = np.s_[20:40, 30:50]


def scene(dtype, background, square):
    pixels = np.full((64, 96), background, dtype)
    pixels[SQUARE] = square
    return pixels


def shown(pixels, folder):
    assert cv2.imwrite(str(folder / 'deep.tif'), pixels, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    return np.asarray(read_photo(folder / 'deep.tif')[0])[..., 0].astype(int)


@pytest.mark.parametrize(
    ('dtype', 'background', 'square'),
    [
        (np.uint16, 1000, 1020),
        (np.uint16, 65000, 65003),
        (np.uint16, 0, 300),
        (np.int16, -1000, -980),
        (np.int32, 2_000_000_000, 2_000_000_005),
        (np.uint32, 2_147_483_000, 2_147_484_000),
        (np.float32, 1e-6, 2e-6),
        (np.float32, -0.5, 0.5),
        (np.float32, 293.1, 293.4),
    ],
)
@pytest.mark.parametrize('hot', [False, True])
def test_deep_grey_of_any_range_fills_black_to_white(tmp_path, dtype, background, square, hot):
    pixels = scene(dtype, background, square)
    if hot:
        limits = np.finfo(dtype) if dtype == np.float32 else np.iinfo(dtype)
        pixels[5, 5:80:9], pixels[50:52, 7:9], pixels[60, 60] = limits.max, limits.max, limits.min
    grey = shown(pixels, tmp_path)
    assert (grey[10, 10], grey[30, 40]) == (0, 255)


@pytest.mark.parametrize('fill', [np.nan, -np.inf, -9999, 0, 65535])
def test_a_border_of_no_data_does_not_flatten_the_rest(tmp_path, fill):
    pixels = scene(np.float32, 1000, 1020)
    pixels[:, 70:] = fill
    grey = shown(pixels, tmp_path)
    assert grey[30, 40] - grey[10, 10] >= 170


def test_a_speck_on_noise_is_kept(tmp_path):
    pixels = np.random.default_rng(0).normal(1000, 2, (400, 400)).astype(np.uint16)
    pixels[100:105, 100:105] = 1100
    grey = shown(pixels, tmp_path)
    assert grey[102, 102] == 255 and np.median(grey) < 110


def test_deep_grey_that_fills_its_range_keeps_its_brightness(tmp_path):
    grey = shown(scene(np.uint16, 40 * 257, 200 * 257), tmp_path)
    assert (grey[10, 10], grey[30, 40]) == (40, 200)


BYTE, ASCII, SHORT, LONG, RATIONAL = 1, 2, 3, 4, 5


def directory(*fields):
    """A TIFF directory of (tag, type, count, value), where each value fits four bytes."""
    entries = b''.join(struct.pack('<HHII', *field) for field in sorted(fields))
    return struct.pack('<H', len(fields)) + entries + bytes(4)


def tiff_header(first_directory=8):
    return b'II*\0' + struct.pack('<I', first_directory)


def write_dng(path, orientation):
    """A black 16 x 12 thumbnail, and 128 x 96 sensor values that are bright on the left."""
    sensor = np.full((96, 128), 2000, '<u2')
    sensor[:, :64] = 50000
    thumbnail = bytes(16 * 12 * 3)

    def image(width, height, offset, length, *more):
        plain = {256: width, 257: height, 273: offset, 278: height, 279: length}
        return directory(*((tag, LONG, 1, v) for tag, v in plain.items()), *more)

    def shorts(values):
        return [(tag, SHORT, 1, value) for tag, value in values.items()]

    mosaic = [(33421, SHORT, 2, 0x0002_0002), (33422, BYTE, 4, 0x02_01_01_00)]
    full_fields = [(254, LONG, 1, 0), *shorts({258: 16, 259: 1, 262: 32803, 277: 1}), *mosaic]
    full = image(128, 96, 8 + len(thumbnail), sensor.nbytes, *full_fields)
    end = 8 + len(thumbnail) + sensor.nbytes
    first_fields = [(254, LONG, 1, 1), (330, LONG, 1, end), (50706, BYTE, 4, 0x0401)]
    first_fields += shorts({258: 8, 259: 1, 262: 2, 274: orientation, 277: 3})
    first = image(16, 12, 8, len(thumbnail), *first_fields)
    path.write_bytes(tiff_header(end + len(full)) + thumbnail + sensor.tobytes() + full + first)


@pytest.mark.parametrize('name', ['photo.dng', 'photo.NEF', 'renamed.tif'])
@pytest.mark.parametrize(('orientation', 'size'), [(1, (128, 96)), (6, (96, 128))])
def test_a_raw_file_is_developed_upright(tmp_path, name, orientation, size):
    write_dng(path := tmp_path / name, orientation)
    with Image.open(path) as preview:
        assert sorted(preview.size) == [12, 16]
    image, full_size = read_photo(path)
    assert image.size == full_size == photo_size(path) == size
    # The left half comes to lie on top.
    bright, dark = ((10, 80), (110, 10)) if orientation == 1 else ((80, 10), (10, 110))
    assert min(image.getpixel(bright)) > 200 and max(image.getpixel(dark)) < 100
    half, full_size = read_photo(path, min_pixels=64 * 48)
    assert half.size == (size[0] // 2, size[1] // 2) and full_size == size


def test_a_raw_file_that_cannot_be_developed_is_refused(tmp_path):
    Image.new('RGB', (16, 12)).save(tmp_path / 'photo.cr2', 'JPEG')
    for read in (read_photo, photo_size):
        with pytest.raises(UnreadablePhoto, match=r'photo\.cr2.*camera raw'):
            read(tmp_path / 'photo.cr2')


TURNED = (274, SHORT, 1, 6)


@pytest.mark.parametrize('suffix', ['jpg', 'png', 'webp'])
@pytest.mark.parametrize(
    ('exif', 'size'),
    [
        (tiff_header() + directory(TURNED, (282, ASCII, 3, 0x6261), (296, SHORT, 1, 2)), (20, 30)),
        (tiff_header() + directory(TURNED, (282, ASCII, 2, 0x61), (296, SHORT, 1, 2)), (20, 30)),
        (tiff_header() + directory(TURNED, (282, BYTE, 1, 72), (296, SHORT, 1, 2)), (20, 30)),
        (tiff_header() + directory(TURNED, (271, RATIONAL, 1, 8)), (20, 30)),
        (tiff_header() + directory(TURNED, (34665, ASCII, 3, 0x6261)), (20, 30)),
        (tiff_header() + directory(TURNED, (34853, LONG, 1, 10**9)), (20, 30)),
        (tiff_header() + directory((274, ASCII, 3, 0x6261)), (30, 20)),
        (tiff_header() + directory((274, SHORT, 1, 99)), (30, 20)),
        (b'not EXIF at all', (30, 20)),
        (b'II*\0', (30, 20)),
    ],
    ids=range(10),
)
def test_malformed_exif_costs_neither_the_photo_nor_its_turn(tmp_path, suffix, exif, size):
    Image.new('RGB', (30, 20)).save(path := tmp_path / f'photo.{suffix}', exif=b'Exif\0\0' + exif)
    image, full_size = read_photo(path)
    assert image.size == full_size == photo_size(path) == size


def test_links_lead_to_each_photo_once(tmp_path):
    for name in ('photos/a/1.jpg', 'photos/b/2.jpg', 'outside/3.jpg', 'neighbour/4.jpg'):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    links = {
        'photos/a/to_b': 'photos/b',
        'photos/b/to_a': 'photos/a',
        'photos/0_alias': 'photos/b',
        'photos/itself': 'photos/itself',
        'photos/ping': 'photos/pong',
        'photos/pong': 'photos/ping',
        'photos/a/up': '.',
        'photos/more': 'outside',
        'photos/more_again': 'outside',
        'outside/back': 'photos',
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target, target_is_directory=True)
    assert list(find_photos(tmp_path / 'photos')) == ['a/1.jpg', 'b/2.jpg', 'more/3.jpg']
