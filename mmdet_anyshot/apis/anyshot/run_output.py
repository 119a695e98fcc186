"""All that one ``detect`` writes: checked before it starts, written as it goes, and resumable."""

import heapq
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from PIL import Image

from mmdet_anyshot.apis.anyshot.journal import Journal, stamp
from mmdet_anyshot.apis.anyshot.label_output import BATCH, LabelOutput
from mmdet_anyshot.apis.anyshot.outputs import WholeFile, check_replaced, checked_output
from mmdet_anyshot.apis.anyshot.parallel import in_order
from mmdet_anyshot.apis.anyshot.picture_output import PictureOutput
from mmdet_anyshot.apis.anyshot.table_output import TableOutput
from mmdet_anyshot.collection.detection_tables import CountTable, DetectionTable
from mmdet_anyshot.collection.detections import PhotoDetections, Stems
from mmdet_anyshot.collection.videos import VIDEO_SUFFIXES, Video, write_video
from mmdet_anyshot.collection.yolo_layout import IMAGES, LABELS
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import PARTIAL_FILES
from mmdet_anyshot.visualization.drawing import drawn

_PAUSE = 2  # seconds between batches of label files


@dataclass(frozen=True)
class Places:
    """Where the outputs go, and the form of the labels."""

    out: Path | None
    csv: Path | None
    counts: Path | None
    draw: Path | None
    crops: Path | None
    format: str
    masks: bool

    @property
    def draws_video(self) -> bool:
        draw = self.draw
        return bool(draw and draw.suffix.lower() in VIDEO_SUFFIXES and not draw.is_dir())

    @property
    def folders(self) -> list[Path]:
        labels = None if self.format == 'coco' else self.out
        return list(filter(None, [labels, None if self.draws_video else self.draw, self.crops]))

    @property
    def all(self) -> list[Path]:
        places = filter(None, [self.out, self.csv, self.counts, self.draw, self.crops])
        return [place.resolve() for place in places]

    @property
    def journal(self) -> Path | None:
        """Within the first output if that is a folder, and else beside it."""
        if not (first := next(iter(self.all), None)):
            return None
        is_folder = first in [folder.resolve() for folder in self.folders]
        return first / '.detecting' if is_folder else first.with_name(f'.{first.name}.detecting')


@dataclass(frozen=True)
class Work:
    """What is left: these ``photos``, or a video's frames after the first ``done``."""

    photos: dict[str, Path]
    done: int
    pictures: PictureOutput


class RunOutput:
    """Call ``plan``, pass its results through ``saved``, then ``finish`` and ``close``.

    ``photos`` are all that are files, and ``inputs`` the other files being read.
    """

    def __init__(
        self,
        places: Places,
        photos: dict[str, Path],
        video: Video | None,
        inputs: Sequence[Path | None],
        overwrite: bool,
    ) -> None:
        self._places, self._photos, self._video = places, photos, video
        self._inputs, self._overwrite = [*inputs, *photos.values()], overwrite
        self._journal = Journal(places.journal)
        folders = places.folders if self._journal.existed else []
        self._left_by_kills = [path for own in folders for path in own.rglob(PARTIAL_FILES)]
        overwrite = overwrite or self._journal.existed
        self._labels = places.out and LabelOutput(
            places.out,
            places.format,
            photos,
            inputs=inputs,
            beside=places.all,
            masks=places.masks,
            overwrite=overwrite,
        )
        self._table_files = {
            kind: WholeFile(place, '.csv', overwrite)
            for kind, place in ((DetectionTable, places.csv), (CountTable, places.counts))
            if place
        }
        if places.draws_video and not video:
            raise AnyShotError(f'Only a video can be drawn as {places.draw}. Give a folder.')
        self._film = WholeFile(places.draw or '', '.mp4', overwrite) if places.draws_video else None
        self._drawings, self._crops = (
            place and checked_output(place, folder=True, overwrite=overwrite)
            for place in (None if self._film else places.draw, places.crops)
        )
        if (places.csv and places.all.count(places.csv.resolve()) > 1) or (
            self._crops and self._crops == self._drawings
        ):
            raise AnyShotError('Two outputs have the same place. Give each its own.')
        self._tables: list[TableOutput] = []
        self._batch: list[PhotoDetections] = []
        self._done: list[str] = []
        self._classes: Sequence[str] = ()
        self._run = ''

    def _due(self, photos: Iterable[str], *folders: Path | None) -> list[str]:
        """Of a video, whose frames are not known yet, those that have a file in these folders."""
        if video := self._video:
            photos = {name for folder in filter(None, folders) for name in video.frames_in(folder)}
        return [name for name in photos if name not in self._journal]

    def _check_whole_files(self) -> None:
        files = [*self._table_files.values(), *filter(None, [self._film])]
        for file in files:
            file.check(self._inputs)
        if self._labels and self._labels.file:
            files.append(self._labels.file)
        check_replaced((file.part for file in files), lambda _: self._journal.existed, self._inputs)

    def _checked_pictures(self, due: list[str]) -> PictureOutput:
        video, yolo = self._video, self._labels.yolo if self._labels else None
        layout = yolo.folder if video and yolo and not yolo.obstacle else None
        stem = Stems(self._photos)
        pictures = PictureOutput(self._classes, stem, self._drawings, self._crops, layout)
        pictures.check_drawings(self._due(due, self._drawings), self._inputs)
        stems = set(map(stem, due)) if self._crops else set()

        def is_due(stem: str) -> bool:
            if not video:
                return stem in stems
            return (
                video.frame_number(name := f'{stem}.jpg') is not None and name not in self._journal
            )

        pictures.check_crops(is_due, self._inputs)
        return pictures

    def plan(self, run: str, classes: Sequence[str], listed: dict[str, Path]) -> Work:
        """Refuses what may not be replaced. ``run`` stands for the model and the options."""
        self._run, self._classes = run, classes
        if self._journal.existed:
            self._journal.open(run, self._overwrite)
            if not self._video:
                self._journal.keep(lambda name, own: name in listed and stamp(listed[name]) == own)
        due = self._due(listed)
        if labels := self._labels:
            self._batch = self._journal.unlabelled()
            folders = () if labels.file else (labels.path / n for n in ('', LABELS, IMAGES))
            labels.check([*(p.photo for p in self._batch), *self._due(due, *folders)], classes)
        self._check_whole_files()
        pictures = self._checked_pictures(due)
        self._tables = [
            TableOutput(file, kind(classes, self._video))
            for kind, file in self._table_files.items()
        ]
        self._journal.open(run, self._overwrite)
        photos = {name: listed[name] for name in due}
        self._done = [name for name in listed if name not in photos]
        return Work(photos, len(self._journal), pictures)

    def _write_batch(self) -> None:
        if self._labels:
            self._labels.add(self._batch, self._run)
            self._journal.mark_labelled(self._batch)
        self._batch = []

    def _journalled(self, photos: Iterable[PhotoDetections]) -> Iterator[PhotoDetections]:
        written = time.monotonic()
        for photo in photos:
            self._journal.add(photo, self._photos.get(photo.photo))
            self._batch.append(photo)
            if len(self._batch) >= BATCH or time.monotonic() - written > _PAUSE:
                self._write_batch()
                written = time.monotonic()
            yield photo
        self._write_batch()

    def saved(self, photos: Iterable[PhotoDetections]) -> Iterator[PhotoDetections]:
        """These, each once it is safe, in order among those from before an interruption."""
        every: Iterable[PhotoDetections] = self._journalled(photos)
        if self._video:
            every = chain(self._journal, every)
        elif self._done:
            earlier = (self._journal[name] for name in self._done)
            every = heapq.merge(earlier, every, key=lambda photo: Path(photo.photo))
        for photo in every:
            for table in self._tables:
                table.add(photo)
            yield photo

    def _draw_video(self, film: WholeFile, video: Video, photos: Sequence[PhotoDetections]) -> None:
        """In a pass of its own, since half an MP4 file cannot be carried on."""

        def draw(pair: tuple[tuple[str, Image.Image], PhotoDetections]) -> Image.Image:
            return drawn(pair[0][1], pair[1], self._classes)

        frames = in_order(draw, zip(video, photos, strict=False))
        film.part.parent.mkdir(parents=True, exist_ok=True)
        shown = progress(frames, 'Drawing', 'frame', total=len(photos))
        write_video(film.part, shown, video.rate / video.every)
        film.finish(self._run)

    def finish(self, photos: Sequence[PhotoDetections]) -> list[str]:
        """``photos`` are all that ``saved`` gave. Returns what the user should be told."""
        notes = self._labels.finish(photos, self._run) if self._labels else []
        for table in self._tables:
            table.finish(self._run)
        if self._film and self._video:
            self._draw_video(self._film, self._video, photos)
        for path in self._left_by_kills:
            path.unlink(missing_ok=True)
        self._journal.close(delete=True)
        return notes

    def close(self) -> None:
        self._journal.close(delete=not len(self._journal))
        for table in self._tables:
            table.close()
