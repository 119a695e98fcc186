"""``anyshot detect``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
from PIL import Image

from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE, Detector
from mmdet_anyshot.apis.anyshot.outputs import checked_output
from mmdet_anyshot.classes.names import quoted, require_names
from mmdet_anyshot.collection.box_files import WRITERS
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import PhotoDetections, names_beside
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.collection.photos import UnreadablePhoto, find_photos, read_photo
from mmdet_anyshot.engine.hooks import progress
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path
from mmdet_anyshot.visualization.drawing import drawn

_VIDEOS = ('.mp4', '.m4v', '.mov', '.avi', '.mkv', '.webm', '.mpg', '.mpeg', '.wmv', '.mts')
_DRAWN_PIXELS = 1_000_000


@dataclass
class Detected:
    """``problems`` says why each unusable photo was left out; ``unlisted`` ones have no tags."""

    classes: list[str]
    photos: list[PhotoDetections] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    unlisted: list[str] = field(default_factory=list)


def readable_photos(
    photos: Mapping[str, Path], pixels: int, problems: dict[str, str], title: str
) -> Iterator[tuple[str, Image.Image, tuple[int, int]]]:
    """Each photo's name, pixels and full size. The unreadable ones go into ``problems``."""
    for name, path in progress(photos.items(), title):
        try:
            yield name, *read_photo(path, pixels)
        except UnreadablePhoto as error:
            problems[name] = str(error)


def _frames(video: Path, every: int) -> Iterator[tuple[str, Image.Image, tuple[int, int]]]:
    capture = cv2.VideoCapture(str(video.resolve()))
    try:
        if not capture.grab():
            raise AnyShotError(f'{video} is not a readable video. Save it as MP4.')
        total = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        with progress(None, 'Detecting', 'frame', total=total) as bar:
            number = 0
            while not number or capture.grab():
                if number % every == 0:
                    image = Image.fromarray(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
                    yield f'{video.stem}_{number:06}.jpg', image, image.size
                number += 1
                bar.update()
    finally:
        capture.release()


def _tagged(
    images: Path, tags: str | Path, model: str | Path, result: Detected
) -> dict[str, list[str]]:
    """For each listed photo, the model's names for its tags."""
    listed = read_collection(images, tags)
    places = require_names(listed.classes, result.classes, f'The model {model}')
    result.problems, result.unlisted = listed.problems, listed.unlisted
    return {
        photo.name: [result.classes[places[c][0]] for c in (photo.tags == PRESENT).nonzero()[0]]
        for photo in listed.photos
    }


def detect(
    model: str | Path,
    images: str | Path,
    *,
    out: str | Path | None = None,
    min_score: float = MIN_SCORE,
    tags: str | Path | None = None,
    draw: str | Path | None = None,
    format: str = 'coco',
    masks: bool = False,
    every: int = 1,
    overwrite: bool = False,
) -> Detected:
    """Detect in a photo, a folder or every ``every``-th frame of a video.

    With ``tags``, only each photo's tagged classes are looked for. ``out`` is a file for COCO, and
    a folder for YOLO and VOC. ``draw`` is a folder for pictures.
    """
    if format not in WRITERS or (masks and format == 'voc'):
        raise AnyShotError(f'The format is one of {quoted(WRITERS)}, and VOC holds no masks.')
    images = Path(images).expanduser()
    is_video = images.is_file() and images.suffix.lower() in _VIDEOS
    if every < 1 or (is_video and tags):
        raise AnyShotError('--every must be 1 or more, and a video takes no --tags.')
    photos = {} if is_video else find_photos(images)
    out = out and checked_output(out, folder=format != 'coco', overwrite=overwrite)
    draw = draw and checked_output(draw, folder=True, overwrite=overwrite)
    pictures = dict(zip(photos, names_beside(list(photos), '.jpg'), strict=True))
    targets = {Path(draw, name) for name in pictures.values()} if draw else set()
    if lost := (targets | {out}) & {path.resolve() for path in [images, *photos.values()]}:
        raise AnyShotError(f'That would overwrite {lost.pop()}. Write to another place.')
    detector = Detector(model, min_score, masks)
    result = Detected(detector.classes)
    only = _tagged(images, tags, model, result) if tags else dict.fromkeys(photos)  # type: ignore[arg-type]
    listed = {name: photos[name] for name in only}
    for name, image, size in (
        _frames(images, every)
        if is_video
        else readable_photos(listed, detector.pixels, result.problems, 'Detecting')
    ):
        result.photos.append(found := detector.on_image(image, name, size, only.get(name)))
        if draw:
            # Decoded afresh, so that drawing never changes the detections.
            larger = image if image.size == size else read_photo(photos[name], _DRAWN_PIXELS)[0]
            with atomic_path(Path(draw, pictures.get(name, name))) as scratch:
                drawn(larger, found, result.classes).save(scratch, 'JPEG', quality=90)
    if not result.photos:
        raise AnyShotError(f'No photo could be read. {next(iter(result.problems.values()))}')
    if out:
        WRITERS[format](Path(out), result.classes, result.photos)
    return result
