"""What the review page asks of its server, over HTTP."""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np

from mmdet_anyshot.review.server import Server
from mmdet_anyshot.review.session import Session

_SURVEYED = 600  # with half of them boxed, the order then ranks as many as it ever does


class Page(ExitStack):
    """Noise stands in for the survey's tokens, so no network runs."""

    def _ask(self, path: str, method: str = 'GET', **content: object) -> None:
        body = json.dumps(content).encode() if content else None
        headers = {'Content-Type': 'application/json'}
        urlopen(Request(self._server.link + path, body, headers, method=method)).read()

    def _start(self, photos: Path, boxes: Path) -> None:
        self._session = self.push(Session(photos, boxes=boxes, checked=True))
        self._server, self._photo = Server(self._session, port=0), next(iter(self._session.names))
        threading.Thread(target=self._server.run).start()
        self.callback(self._server.close)
        self._ask('api/status')

    def _survey(self) -> None:
        upcoming, rng = self._session.upcoming, np.random.default_rng(0)
        for name in upcoming.shuffled[:_SURVEYED]:
            upcoming.survey.add(name, rng.standard_normal((24, 32, 384), np.float32))

    def steps(self, photos: Path, boxes: Path) -> dict[str, Callable]:
        """To be called in order."""
        ask, box = self._ask, dict(category=1, corners=[1, 1, 9, 9], provenance='drawn')
        upcoming = dict(view='next', skipped=[], current='', search='', page=0)
        edit = dict(boxes=dict(new=box), tags={})
        return {
            'page: start': lambda: self._start(photos, boxes),
            'page: learn the words': self._survey,
            'page: rank the photos': lambda: ask('api/list', 'POST', **upcoming),
            'page: show a photo': lambda: ask(f'photos/{self._photo}/screen'),
            'page: save an edit': lambda: ask(f'api/photos/{self._photo}', 'PATCH', **edit),
            'page: count the labels': lambda: ask('api/status'),
        }
