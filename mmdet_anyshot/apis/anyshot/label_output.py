"""Where ``detect`` writes its labels, and the record that it keeps of them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from pathlib import Path

from mmdet_anyshot.apis.anyshot.outputs import Inputs, WholeFile, check_replaced, checked_output
from mmdet_anyshot.apis.anyshot.yolo_output import YoloFolder, place_photo
from mmdet_anyshot.collection.coco import coco_pieces, is_unrecorded_coco
from mmdet_anyshot.collection.detections import PhotoDetections, Stems, to_json
from mmdet_anyshot.collection.photos import SUFFIXES
from mmdet_anyshot.collection.records import (
    RECORD,
    Guesses,
    Records,
    content_key,
    digest,
    recording,
    users_record,
)
from mmdet_anyshot.collection.voc import is_unrecorded_voc, voc_text
from mmdet_anyshot.collection.yolo import yolo_text
from mmdet_anyshot.collection.yolo_layout import start_layout
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

FORMATS = {'coco': '.json', 'yolo': '.txt', 'voc': '.xml'}
BATCH = 500  # photos
_OF_FILES = {*FORMATS.values(), *SUFFIXES, '.csv', '.tsv', '.xlsx', '.xls', '.yaml', '.zip', '.mp4'}


class LabelOutput:
    """First ``check``, then ``add`` batches of photos, then ``finish``; or just ``write``.

    ``paths`` has all photos that are files, ``inputs`` the other files being read, and ``beside``
    the other outputs. ``run`` is the id under which the guesses are recorded.
    """

    def __init__(
        self,
        out: str | Path,
        format: str,
        paths: Mapping[str, Path],
        *,
        inputs: Sequence[str | Path | None] = (),
        beside: Iterable[Path] = (),
        masks: bool = False,
        overwrite: bool = False,
    ) -> None:
        self._paths, self._inputs, self._masks = paths, [*inputs, *paths.values()], masks
        self.file = self.yolo = None
        if format == 'coco':
            self.file = WholeFile(out, '.json', overwrite, is_unrecorded_coco)
            self.path = self.file.path
        else:
            self.path = checked_output(out, folder=True, overwrite=overwrite)
            if self.path.suffix.lower() in _OF_FILES and not self.path.is_dir():
                raise AnyShotError(
                    f'{out} is named like a file, but {format} output is a folder. Drop the suffix.'
                )
        # Named among all photos: a.txt would be no less unclear for a.png being left out.
        self._stem = Stems(paths)
        if format == 'yolo':
            self.yolo = YoloFolder(self.path, paths, self._stem, beside)
        self._classes: Sequence[str] = ()
        self._expected: Sequence[str] | None = None  # until the first batch
        self._forgotten: str | None = None

    def _files(self, photo: str) -> list[Path]:
        return (
            self.yolo.label_files(photo) if self.yolo else [self.path / f'{self._stem(photo)}.xml']
        )

    def _check_files(self, photos: Sequence[str], inputs: Inputs, records: Records) -> None:
        def is_ours(path: Path) -> bool:
            return path.is_file() and (
                records.is_unchanged(path) or (not self.yolo and is_unrecorded_voc(path))
            )

        check_replaced((path for photo in photos for path in self._files(photo)), is_ours, inputs)
        if self.yolo:
            self.yolo.check_images(photos, records)

    def check(self, photos: Sequence[str], classes: Sequence[str]) -> None:
        """Refuse if labels for these photos would replace a person's, or change their meaning."""
        self._classes, self._expected = classes, photos
        if self.file:
            self.file.check(self._inputs)
            return
        with Records() as records:
            self._check_files(photos if self.path.exists() else (), self._inputs, records)
            if self.yolo:
                self.yolo.plan(classes, (p for n in photos for p in self._files(n)), records)

    def _start_yolo(self, yolo: YoloFolder, photos: Sequence[str]) -> dict[Path, str]:
        """The files of class names, which are written before any label."""
        if not yolo.obstacle:
            start_layout(self.path)
        if yolo.renumbered:  # or a run that stops would leave old labels under new names
            self.check(photos, self._classes)
            for path in (path for photo in photos for path in self._files(photo)):
                path.unlink(missing_ok=True)
        return dict(yolo.lists)

    def _remember(self, photos: Iterable[PhotoDetections], run: str, folder: Path) -> None:
        guesses = Guesses(photos, self._paths, run)
        guesses.add_to(folder / RECORD)
        try:
            if not self._forgotten:
                guesses.add_to(users_record())
        except (AnyShotError, OSError) as error:
            self._forgotten = str(error)

    def add(self, photos: Sequence[PhotoDetections], run: str) -> None:
        """Write each photo's own file, in the formats that have one."""
        if self.file or not photos:
            return
        names, texts, images = [photo.photo for photo in photos], {}, {}
        with Records() as records:
            self._check_files(names, (), records)  # a person may have been at work meanwhile
        if self.yolo and self._expected is not None:
            texts = self._start_yolo(self.yolo, self._expected)
        self._expected = None
        for photo in photos:
            text = (
                yolo_text(photo, self.yolo.numbers, self._masks) if self.yolo else voc_text(photo)
            )
            texts.update(dict.fromkeys(self._files(photo.photo), text))
        if self.yolo and not self.yolo.obstacle:
            files = ((name, self._paths.get(name)) for name in names)
            images = {self.yolo.image_file(n): path for n, path in files if path and path.exists()}
        contents = {path: text.encode(errors='replace') for path, text in texts.items()}
        digests = {path: digest(content) for path, content in contents.items()}
        digests |= {target: content_key(path) for target, path in images.items()}
        self._remember(photos, run, self.path)
        with recording(self.path, digests, run):
            for path, content in contents.items():
                with atomic_path(path) as scratch:
                    scratch.write_bytes(content)
            for target, path in images.items():
                place_photo(path, target)

    def finish(self, photos: Sequence[PhotoDetections], run: str) -> list[str]:
        """``photos`` are all of them. Returns what the user should be told."""
        if self.file:
            for some in batched(photos, BATCH, strict=False):
                self._remember(some, run, self.path.parent)
            with self.file.part.open('w', encoding='ascii') as file:
                file.writelines(coco_pieces(self._classes, photos))
            self.file.finish(run)
        notes = []
        if self.yolo and self.yolo.obstacle:
            notes.append(
                f'{self.path} got no images and labels folders for training tools, as '
                f'{self.yolo.obstacle}. A new folder gets them.'
            )
        if self._forgotten:
            notes.append(
                'These guesses will be recognised only in the folder that they are in: '
                + self._forgotten
            )
        return notes

    def write(self, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> list[str]:
        run = digest(b''.join(map(to_json, photos)))
        self.check([photo.photo for photo in photos], classes)
        for some in batched(photos, BATCH, strict=False):
            self.add(some, run)
        return self.finish(photos, run)
