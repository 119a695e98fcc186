"""All that one ``anyshot review`` works on: the photos, their labels and the models."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from mmdet_anyshot.apis.anyshot.outputs import checked_output
from mmdet_anyshot.collection.box_files import Unlabelled
from mmdet_anyshot.collection.collection import collect
from mmdet_anyshot.collection.folders import PartsAreNoClasses
from mmdet_anyshot.collection.frames import find_footage
from mmdet_anyshot.collection.records import digest
from mmdet_anyshot.compat.device import chosen_device
from mmdet_anyshot.engine.saved_model import locate
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.review.fits import Fits
from mmdet_anyshot.review.guessing import Guesser
from mmdet_anyshot.review.importing import take_in
from mmdet_anyshot.review.upcoming import Upcoming
from mmdet_anyshot.review.workspace import Workspace

LABELS = 'labels.json'


def _checked_folder(out: str | Path) -> Path:
    folder = checked_output(out, folder=True, overwrite=True)
    if not (folder / LABELS).exists() and any(folder.glob('[!.]*')):
        raise AnyShotError(f'{out} holds other things than a review. Give another --out.')
    return folder


class Session(ExitStack):
    """A context, within which the survey runs and no other session can edit ``out``.

    The page knows a photo by its entry in ``names``, and never sends a path.
    """

    def __init__(
        self,
        images: str | Path,
        *,
        out: str | Path | None = None,
        tags: str | Path | None = None,
        boxes: str | Path | None = None,
        checked: bool = False,
        unlabelled: Unlabelled | None = None,
        model: str | Path | None = None,
        base: str | Path = 'base',
        device: str | None = None,
    ) -> None:
        super().__init__()
        self.images, self._device = Path(images).expanduser().resolve(), chosen_device(device)
        self.footage = find_footage(images)
        self.folder = _checked_folder(out or f'{self.images}-review')
        if base != 'none':
            locate(base)
        try:
            collection = collect(
                self.footage, tags, boxes, checked=checked, unlabelled=unlabelled, folders_in=images
            )
        except PartsAreNoClasses:
            collection = collect(self.footage, tags, boxes, checked=checked, unlabelled=unlabelled)
        self.ids = {name: digest(os.fsencode(name)) for name in self.footage.photos}
        self.names = {key: name for name, key in self.ids.items()}
        with ExitStack() as stack:
            self._models = stack.enter_context(ThreadPoolExecutor(1))  # one network at a time
            self.guesser = Guesser(model, self._models, device, pre_labels=collection.guesses)
            known = self.guesser.detector.classes if model else []
            try:
                stack.enter_context(FileLock(self.folder / '.lock', timeout=0, thread_local=False))
            except Timeout as error:
                raise AnyShotError(
                    f'Another anyshot review has {self.folder} open. Use its link, or end it.'
                ) from error
            self.workspace = Workspace(self.folder / LABELS, self.footage.photos)
            options = dict(images=self.images, base=base, device=device)
            self.fits = Fits(self.workspace, options, self._use_fitted)
            # What a fit would leave out is just what is still to do here.
            told = ('Left out, as no label', 'Left out, as they have guesses', 'Unedited')
            self.notes = [note for note in collection.notes if not note.startswith(told)]
            self.notes += [
                *collection.problems.values(),
                *take_in(self.workspace, collection, known),
            ]
            if self.fits.result and not model:
                self._use_fitted()
            self.upcoming = Upcoming(self.workspace)
            self.push(stack.pop_all())

    def _use_fitted(self) -> None:
        findings = (self.fits.result or {})['findings']
        ids = {found['name']: found['category'] for found in findings}
        self.guesser = Guesser(self.fits.model, self._models, self._device, ids=ids)

    def __enter__(self) -> Session:
        closed = threading.Event()
        arguments = self._models, self._device, lambda: bool(self.fits.progress), closed
        survey = threading.Thread(target=self.upcoming.keep_surveying, args=arguments)
        survey.start()
        for ending in (survey.join, closed.set, self.fits.stop):
            self.callback(ending)
        return self
