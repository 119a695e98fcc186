"""``anyshot detect``."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE, Detector
from mmdet_anyshot.apis.anyshot.label_output import FORMATS, LabelOutput
from mmdet_anyshot.apis.anyshot.outputs import check_replaced, checked_output
from mmdet_anyshot.classes.names import quoted, require_names
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.detections import PhotoDetections, names_beside
from mmdet_anyshot.collection.drawings import find_originals, is_unchanged_drawing, save_drawing
from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.collection.photos import UnreadablePhoto, read_photo
from mmdet_anyshot.collection.videos import VIDEO_SUFFIXES, Video
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.visualization.drawing import drawn

_DRAWN_PIXELS = 1_000_000


@dataclass
class Detected:
    """``problems`` says what could not be read, and why; ``unlisted`` photos have no tags."""

    classes: list[str]
    photos: list[PhotoDetections] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    unlisted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def readable_photos(
    photos: Mapping[str, Path], pixels: int, problems: dict[str, str], title: str
) -> Iterator[tuple[str, Image.Image, tuple[int, int]]]:
    """Each photo's name, pixels and full size. The unreadable ones go into ``problems``."""
    for name, path in progress(photos.items(), title):
        try:
            yield name, *read_photo(path, pixels)
        except UnreadablePhoto as error:
            problems[name] = str(error)


def _frames(
    video: Video, problems: dict[str, str]
) -> Iterator[tuple[str, Image.Image, tuple[int, int]]]:
    total = math.ceil(video.stated / video.every) or None
    for name, image in progress(video, 'Detecting', 'frame', total=total):
        yield name, image, image.size
    if problem := video.problem():
        problems[video.path.name] = problem


def _tagged(
    images: Path, tags: str | Path, model: str | Path, result: Detected
) -> dict[str, list[str]]:
    """For each listed photo, the model's names for its tags."""
    listed = read_collection(images, tags, class_folders=False)
    indices = require_names(listed.classes, result.classes, f'The model {model}')
    result.problems, result.unlisted, result.notes = listed.problems, listed.unlisted, listed.notes
    return {
        photo.name: [result.classes[indices[c][0]] for c in (photo.tags == PRESENT).nonzero()[0]]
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
    device: str | None = None,
) -> Detected:
    """Detect in a photo, a folder or every ``every``-th frame of a video.

    With ``tags``, only each photo's tagged classes are looked for. ``out`` is a file for COCO, and
    a folder for YOLO and VOC. ``draw`` is a folder for pictures.
    """
    if format not in FORMATS or (masks and format == 'voc'):
        raise AnyShotError(f'The format is one of {quoted(FORMATS)}, and VOC holds no masks.')
    images = Path(images).expanduser()
    is_video = images.is_file() and images.suffix.lower() in VIDEO_SUFFIXES
    if every < 1 or (is_video and tags):
        raise AnyShotError('--every must be 1 or more, and a video takes no --tags.')
    video, photos = (Video(images, every), {}) if is_video else (None, find_originals(images))
    inputs = [images, tags]
    output = LabelOutput(out, format, photos, inputs=inputs, overwrite=overwrite) if out else None
    folder = checked_output(draw, folder=True, overwrite=overwrite) if draw else None
    detector = Detector(model, min_score, masks, device)
    result = Detected(detector.classes)
    only = _tagged(images, tags, model, result) if tags else dict.fromkeys(photos)  # type: ignore[arg-type]
    pictures = dict(zip(photos, names_beside(list(photos), '.jpg'), strict=True))
    if output:
        output.check(video.frames_in(output.path) if video else list(only), result.classes)
    if folder:
        names = video.frames_in(folder) if video else [pictures[name] for name in only]
        check_replaced(
            (folder / n for n in names), is_unchanged_drawing, [*inputs, *photos.values()]
        )
    listed = {name: photos[name] for name in only}
    for name, image, size in (
        _frames(video, result.problems)
        if video
        else readable_photos(listed, detector.pixels, result.problems, 'Detecting')
    ):
        result.photos.append(found := detector.on_image(image, name, size, only.get(name)))
        if folder:
            # Decoded afresh, so that drawing never changes the detections.
            larger = image if image.size == size else read_photo(photos[name], _DRAWN_PIXELS)[0]
            save_drawing(drawn(larger, found, result.classes), folder / pictures.get(name, name))
    if not result.photos:
        raise AnyShotError(f'No photo could be read. {next(iter(result.problems.values()))}')
    if output:
        result.notes += output.write(result.classes, result.photos)
    return result
