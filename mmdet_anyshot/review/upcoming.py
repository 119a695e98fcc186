"""Which photos the page offers next, from a survey that runs in the background."""

import random
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Executor
from itertools import chain, islice

import numpy as np

from mmdet_anyshot.apis.anyshot.photo_order import Sketch, teaching_order
from mmdet_anyshot.apis.anyshot.survey import Survey, TokenReader
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN
from mmdet_anyshot.collection.photos import UnreadablePhoto
from mmdet_anyshot.collection.reviewed import ReviewedPhoto
from mmdet_anyshot.review.workspace import Workspace

# A sample of the folder is ranked, and is topped up as its photos are done.
_OPEN_PHOTOS, _DONE_PHOTOS = 300, 150
_RANKED = 24
_TAGS = dict(present=PRESENT, absent=ABSENT, complete=UNKNOWN)


def _sketch(words: np.ndarray, photo: ReviewedPhoto | None, labels: dict[int, int]) -> Sketch:
    tags = np.full(len(labels), UNKNOWN)
    if not photo:
        return Sketch(words, tags)
    for category in photo.tags.keys() & labels.keys():
        tags[labels[category]] = _TAGS[photo.tags[category]]
    objects = (box for box in photo.objects if box.category in labels)
    boxes = [(labels[b.category], np.divide(b.corners, photo.size * 2).tolist()) for b in objects]
    return Sketch(words, tags, boxes)


class Upcoming:
    """Photos that the survey has not reached follow the ranked ones, in a shuffled order."""

    def __init__(self, workspace: Workspace, seed: int = 0) -> None:
        self.workspace, self.survey = workspace, Survey(seed)
        self.left, self.error = min(len(workspace.paths), _OPEN_PHOTOS), ''
        self.shuffled = random.Random(seed).sample(list(workspace.paths), len(workspace.paths))
        self._unreadable: set[str] = set()

    def _done(self) -> dict[str, ReviewedPhoto]:
        workspace = self.workspace
        return {
            name: photo
            for name, photo in workspace.photos.items()
            if name in workspace.paths and workspace.is_done(photo)
        }

    def _open(self, done: Collection[str]) -> Iterable[str]:
        return (n for n in self.shuffled if n not in done and n not in self._unreadable)

    def _unsurveyed(self) -> list[str]:
        done = self._done()
        newest = (name for name in reversed(done) if name not in self._unreadable)
        wanted = chain(islice(newest, _DONE_PHOTOS), islice(self._open(done), _OPEN_PHOTOS))
        return [name for name in wanted if name not in self.survey]

    def _look(self, names: list[str], read: TokenReader, models: Executor) -> None:
        for name in names:
            try:
                self.survey.add(name, models.submit(read, self.workspace.paths[name]).result())
            except UnreadablePhoto:
                self._unreadable.add(name)

    def keep_surveying(
        self,
        models: Executor,
        device: str | None,
        is_fitting: Callable[[], bool],
        closed: threading.Event,
    ) -> None:
        """Until ``closed``. Each photo takes its turn on ``models``, as guesses do."""
        try:
            read = models.submit(TokenReader, device).result()
            while not closed.is_set():
                self.left = len(names := self._unsurveyed())
                if names and not is_fitting():
                    self._look(names[:4], read, models)
                else:
                    self.survey.catch_up()
                    closed.wait(1)
        except Exception as error:  # labelling needs no model, so the page goes on
            self.left, self.error = 0, str(error)

    def names(self, current: str | None, skipped: Collection[str]) -> list[str]:
        """All photos that are not done, the best first and the ``skipped`` last."""
        done, photos = self._done(), self.workspace.photos
        names = [name for name in self._open(done) if name != current]
        ranked, (centres, words) = [], self.survey.known
        if centres is not None:
            labels = {category: label for label, category in enumerate(self.workspace.categories)}
            begun = [current] if current in words and current not in done else []
            offered = begun + [name for name in names if name in words and name not in skipped]
            candidates, boxed = (
                [_sketch(words[name], photos.get(name), labels) for name in some if name in words]
                for some in (offered, done)
            )
            best = teaching_order(candidates, boxed, centres, count=_RANKED, begun=len(begun))
            ranked = [offered[index] for index in best]
        return list(dict.fromkeys(ranked + sorted(names, key=skipped.__contains__)))
