import json
import os
import shutil
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.datasets.scenes import write_scenes
from mmdet_anyshot.review.server import Server
from mmdet_anyshot.review.session import Session

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def _survey_by_colour(monkeypatch):
    """Colours stand in for the backbone's tokens."""

    def read(path):
        grid = np.asarray(read_photo(path)[0].resize((8, 6)), float)
        return grid + np.random.default_rng(0).random(grid.shape)

    monkeypatch.setattr('mmdet_anyshot.review.upcoming.TokenReader', lambda device: read)


@pytest.fixture
def photos(tmp_path):
    """Six scenes of 256 by 192 pixels. Their true boxes are in photos.json, beside the folder."""
    write_scenes(tmp_path, 'photos', 6, seed=0)
    return tmp_path / 'photos'


@contextmanager
def serving(images, port=0, **options):
    with Session(images, **options) as session:
        server = Server(session, port)
        (thread := threading.Thread(target=server.run)).start()
        try:
            yield SimpleNamespace(
                session=session,
                server=server,
                link=server.link,
                file=session.workspace.file,
                saved=lambda: json.loads(session.workspace.file.read_bytes()),
            )
        finally:
            server.close()
            thread.join()


@pytest.fixture
def serve():
    """Starts a review. Each call first ends the one before, and ``serve.end`` just does that."""
    with ExitStack() as stack:

        def start(images, **options):
            stack.close()
            return stack.enter_context(serving(images, **options))

        start.end = stack.close
        yield start


@pytest.fixture(scope='module')
def chromium():
    if not (program := shutil.which('chromium')) and not os.environ.get('CI'):
        pytest.skip('chromium is not on the PATH')
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=['--disable-gpu'])


@pytest.fixture
def browser(chromium):
    """It fails the test on a script's error, and on any request that leaves this computer."""
    faults = []
    with chromium.new_context(viewport=dict(width=1280, height=800)) as context:
        context.on('weberror', lambda error: faults.append(error.error))
        context.on('request', lambda r: r.url.startswith('http://127.0.0.1:') or faults.append(r))
        yield context
    assert not faults
