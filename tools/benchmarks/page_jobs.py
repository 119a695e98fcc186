"""What the review page asks of its server, over HTTP."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from mmdet_anyshot.review.server import Server
from mmdet_anyshot.review.session import Session

_SURVEYED = 600  # with half of them boxed, the order then ranks as many as it ever does


@contextmanager
def page_steps(photos: Path, boxes: Path) -> Iterator[dict[str, Callable]]:
    """To be called in order. Noise stands in for the survey's tokens, so no network runs."""
    with ExitStack() as stack:
        servers: list[Server] = []
        sessions: list[Session] = []

        def ask(path: str, method: str = 'GET', **content: object) -> bytes:
            body = json.dumps(content).encode() if content else None
            headers = {'Content-Type': 'application/json'}
            request = Request(servers[0].link + path, body, headers, method=method)
            return build_opener(ProxyHandler({})).open(request).read()

        def start() -> None:
            sessions.append(stack.push(Session(photos, boxes=boxes, checked=True)))
            servers.append(Server(sessions[0], port=0))
            threading.Thread(target=servers[0].run).start()
            stack.callback(servers[0].close)
            ask('api/status')

        def survey() -> None:
            upcoming, rng = sessions[0].upcoming, np.random.default_rng(0)
            for name in islice(upcoming.shuffled, _SURVEYED):
                upcoming.survey.add(name, rng.standard_normal((24, 32, 384), np.float32))

        def first_photo() -> str:
            return next(iter(sessions[0].names))

        def next_photos() -> None:
            ask('api/list', 'POST', view='next', skipped=[], current='', search='', page=0)

        def edit() -> None:
            box = dict(category=1, corners=[1, 1, 9, 9], provenance='drawn')
            ask(f'api/photos/{first_photo()}', 'PATCH', boxes=dict(new=box), tags={})

        yield {
            'page: start': start,
            'page: learn the words': survey,
            'page: rank the photos': next_photos,
            'page: show a photo': lambda: ask(f'photos/{first_photo()}/screen'),
            'page: save an edit': edit,
            'page: count the labels': lambda: ask('api/status'),
        }
