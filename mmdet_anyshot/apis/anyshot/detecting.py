"""``anyshot detect``."""

import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image

from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE, Detector, Precision
from mmdet_anyshot.apis.anyshot.journal import stamp
from mmdet_anyshot.apis.anyshot.label_output import FORMATS
from mmdet_anyshot.apis.anyshot.parallel import in_order, map_photos
from mmdet_anyshot.apis.anyshot.ranks import Ranks, joined_ranks
from mmdet_anyshot.apis.anyshot.result import Result
from mmdet_anyshot.apis.anyshot.run_output import Places, RunOutput, Work
from mmdet_anyshot.apis.anyshot.spool import Spool
from mmdet_anyshot.classes.names import quoted, require_names
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.collection.photos import reduced
from mmdet_anyshot.collection.records import digest
from mmdet_anyshot.collection.videos import Video, is_video
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.views import Size

type Tags = dict[str, list[str]]  # for each listed photo, the model's names for its tags


@dataclass
class Detected:
    """What a ``detect`` found. On any ``rank`` but the first it is empty.

    Attributes:
        photos: Reads like a list, but lies on disk once it is long.
        problems: What could not be read, and why.
        unlisted: The photos that have no tags.
        counts: The detections of each class, over all photos.
    """

    classes: list[str]
    photos: Sequence[Result] = ()
    problems: dict[str, str] = field(default_factory=dict)
    unlisted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    rank: int = 0


@dataclass(frozen=True)
class _Request:
    """All that decides the results and their files, the model aside."""

    images: Path
    tags: Path | None
    every: int
    min_score: float
    precision: Precision
    places: Places

    def run_id(self, detector: Detector) -> str:
        files = [path for path in (self.images, self.tags) if path and path.is_file()]
        return digest(ascii([self, detector.digest, *map(stamp, files)]).encode())


def _tagged(images: Path, tags: Path, model: str | Path, result: Detected) -> Tags:
    listed = read_collection(images, tags, class_folders=False)
    indices = require_names(listed.classes, result.classes, f'The model {model}')
    result.problems, result.unlisted, result.notes = listed.problems, listed.unlisted, listed.notes
    return {
        photo.name: [result.classes[indices[c][0]] for c in (photo.tags == PRESENT).nonzero()[0]]
        for photo in listed.photos
    }


def _in_photos(
    detector: Detector, work: Work, tags: Tags, ranks: Ranks, problems: dict[str, str]
) -> Generator[PhotoDetections]:
    def look(name: str, image: Image.Image, size: Size) -> PhotoDetections:
        found = detector.on_image(image, name, size, tags.get(name))
        work.pictures.save(found, image, work.photos[name])
        return found

    return map_photos(look, work.photos, detector.pixels, problems, 'Detecting', ranks, work.done)


def _in_frames(
    detector: Detector, work: Work, video: Video, ranks: Ranks, problems: dict[str, str]
) -> Generator[PhotoDetections]:
    def look(frame: tuple[str, Image.Image]) -> PhotoDetections:
        name, image = frame
        found = detector.on_image(reduced(image, detector.pixels), name, image.size)
        work.pictures.save(found, image, None)
        return found

    total = math.ceil(video.stated / video.every) or None
    counts = dict(initial=work.done, total=total, disable=ranks.rank > 0)
    with closing(in_order(look, video.frames(work.done + ranks.rank, ranks.count))) as own:
        yield from progress(ranks.merged(own), 'Detecting', 'frame', **counts)
    if problem := video.problem():
        problems[video.path.name] = problem


class _Run(ExitStack):
    """The first rank's part: it lists the photos, and writes all but their pictures."""

    def __init__(self, request: _Request, video: Video | None) -> None:
        super().__init__()
        self._request, self._video = request, video

    def check(self, overwrite: bool) -> None:
        request = self._request
        self._photos = {} if self._video else find_originals(request.images)
        inputs = [request.images, request.tags]
        self._output = RunOutput(request.places, self._photos, self._video, inputs, overwrite)
        self.callback(self._output.close)

    def plan(self, detector: Detector, model: str | Path, result: Detected) -> tuple[Work, Tags]:
        request, listed, tags = self._request, self._photos, {}
        if request.tags:
            tags = _tagged(request.images, request.tags, model, result)
            listed = {name: listed[name] for name in tags}
        work = self._output.plan(request.run_id(detector), result.classes, listed)
        if work.done:
            result.notes.append(f'Carried on after the {work.done} photos of an interrupted run.')
        return work, tags

    def collect(
        self, found: Generator[PhotoDetections], result: Detected, each: Callable | None
    ) -> None:
        classes, masks, paths = result.classes, self._request.places.masks, self._photos

        def as_result(photo: PhotoDetections) -> Result:
            return Result.of(photo, classes, masks, paths.get(photo.photo))

        result.photos = spool = Spool(as_result)
        for photo in self._output.saved(found):
            spool.append(photo)
            result.counts.update(item.name for item in photo.detections)
            if each:
                each(as_result(photo))

    def finish(self, result: Detected) -> None:
        if not result.photos:
            raise AnyShotError(f'No photo could be read. {next(iter(result.problems.values()))}')
        result.notes += self._output.finish(result.photos)


def _path(place: str | Path | None) -> Path | None:
    return Path(place).expanduser().absolute() if place else None


def detect(
    model: str | Path,
    images: str | Path,
    *,
    out: str | Path | None = None,
    min_score: float = MIN_SCORE,
    tags: str | Path | None = None,
    draw: str | Path | None = None,
    csv: str | Path | None = None,
    counts: str | Path | None = None,
    crops: str | Path | None = None,
    format: str = 'coco',
    masks: bool = False,
    every: int = 1,
    overwrite: bool = False,
    device: str | None = None,
    precision: Precision = 'auto',
    each: Callable[[Result], object] | None = None,
) -> Detected:
    """Detect in a photo, a folder or every ``every``-th frame of a video.

    With ``tags``, only each photo's tagged classes are looked for. ``out`` is a file for COCO, and
    a folder for YOLO and VOC. ``csv`` and ``counts`` are tables, ``crops`` is a folder, and
    ``draw`` a folder or an MP4 file. ``each`` is called with each photo's result, in order.

    After an interruption the same call carries on. Under ``torchrun`` or ``srun`` the ranks share
    the photos.
    """
    if format not in FORMATS or (masks and format == 'voc'):
        raise AnyShotError(f'The format is one of {quoted(FORMATS)}, and VOC holds no masks.')
    images = Path(images).expanduser().absolute()
    if every < 1 or (is_video(images) and tags):
        raise AnyShotError('--every must be 1 or more, and a video takes no --tags.')
    video = Video(images, every) if is_video(images) else None
    places = Places(_path(out), _path(csv), _path(counts), _path(draw), _path(crops), format, masks)
    request = _Request(images, _path(tags), every, float(min_score), precision, places)
    with _Run(request, video) as run:
        with joined_ranks((str(model), request)) as ranks:
            ranks.from_first(lambda: run.check(overwrite))
            detector = Detector(model, min_score, masks, device, precision)
            result = Detected(detector.classes, rank=ranks.rank)
            work, tagged = ranks.from_first(lambda: run.plan(detector, model, result))
            with closing(
                _in_frames(detector, work, video, ranks, result.problems)
                if video
                else _in_photos(detector, work, tagged, ranks, result.problems)
            ) as found:
                if ranks.rank:
                    deque(found, maxlen=0)
                    return replace(result, problems={})
                run.collect(found, result, each)
        run.finish(result)
    return result
