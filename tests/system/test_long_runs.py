"""``detect`` over 100,000 photos and an hour of video, killed halfway. ``-s`` shows the figures."""

import io
import itertools
import multiprocessing
import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from stand_in import StandIn, shown, write_clip

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.apis.anyshot import detecting

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings('ignore:This process')]
PHOTOS, FRAMES = 100_000, 30 * 3600


def _run(images, options, killed_at):
    """Prints and checks the megabytes above those before the call."""
    process, calls, sizes = psutil.Process(), itertools.count(1), []
    before, started = process.memory_info().rss, time.process_time()

    def look(detector, image, name, *rest, look=StandIn.on_image):
        if next(calls) == killed_at:
            print(
                f'\n{images}: {sizes[1]:.0f} MB early, {sizes[-1]:.0f} MB at the kill', flush=True
            )
            print(f'{time.process_time() - started:.0f} s of processor time', flush=True)
            assert sizes[-1] - sizes[1] < 15
            os.kill(os.getpid(), signal.SIGKILL)
        with open('seen', 'a') as file:
            file.write(f'{name}\n')
        return look(detector, image, name, *rest)

    def measure(result, results=itertools.count()):  # noqa: B008
        if next(results) % 2000 == 0:
            sizes.append((process.memory_info().rss - before) / 1e6)

    StandIn.on_image = look
    anyshot.detect('cat|dog', images, counts='counts.csv', each=measure, **options)
    sizes.append((process.memory_info().rss - before) / 1e6)
    print(f'resumed: {sizes[1]:.0f} MB early, {max(sizes):.0f} MB at most', flush=True)
    print(f'{time.process_time() - started:.0f} s of processor time', flush=True)
    assert max(sizes) - sizes[1] < 25


@pytest.mark.parametrize(
    ('images', 'options'),
    [('photos', dict(out='labels', format='yolo')), ('clip.avi', dict(out='found.json'))],
)
def test_memory_stays_flat_and_each_photo_is_done_once(images, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(detecting, 'Detector', StandIn)
    monkeypatch.setattr('torch.get_num_threads', lambda: 1)
    if images == 'photos':
        Path(images).mkdir()
        shown(3).save(photo := io.BytesIO(), 'JPEG')
        for number in range(count := PHOTOS):
            Path(images, f'{number:06}.jpg').write_bytes(photo.getvalue())
    else:
        write_clip(images, itertools.repeat(shown(3).resize((16, 16)), count := FRAMES))
    for killed_at, status in ((count // 2, -signal.SIGKILL), (None, 0)):
        fork = multiprocessing.get_context('fork')
        (child := fork.Process(target=_run, args=(images, options, killed_at))).start()
        child.join()
        assert child.exitcode == status
    seen, rows = (Path(name).read_text().splitlines() for name in ('seen', 'counts.csv'))
    assert len(set(seen)) == count and seen == [row.partition(',')[0] for row in rows[1:]]
    if images == 'photos':
        assert len(os.listdir('labels/labels')) == count
    else:
        assert Path('found.json').read_text().count('"bbox"') == 3 * count
