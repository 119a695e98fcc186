"""Videos among the photos, each as a few frames that are evenly spread in time."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.photos import SUFFIXES, files_in
from mmdet_anyshot.collection.records import digest
from mmdet_anyshot.collection.videos import VIDEO_SUFFIXES, Video
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path, cache_folder, write_json

# Labels name frames by their numbers, so another spacing would part them from their frames.
_MIN_FRAMES, _MAX_FRAMES, _USUAL_SPACING = 8, 100, 30


@dataclass
class Footage:
    """What a folder shows.

    Attributes:
        photos: Its photos and then its videos' frames, each by its path within the folder.
        videos: Each video's own path, and ``video_of`` each frame's video.
        problems: Why a video could not be read, or only in part.
    """

    photos: dict[str, Path]
    videos: dict[str, Path] = field(default_factory=dict)
    video_of: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def spacing(frames: int) -> int:
    """How far apart the frames are taken from a video of this length, which is 0 if unknown."""
    if not frames:
        return _USUAL_SPACING
    return max(math.ceil(frames / _MAX_FRAMES), min(_USUAL_SPACING, frames // _MIN_FRAMES))


def _frames(path: Path, prefix: str) -> tuple[dict[str, Path], str | None]:
    """Files in the cache, named as ``detect`` names frames; and what the video lacked."""
    status = path.stat()
    key = digest(os.fsencode(f'{path.resolve()} {prefix} {status.st_size} {status.st_mtime_ns}'))
    folder = cache_folder(platformdirs.user_cache_dir('mmdet_anyshot', False)) / 'frames' / key
    with suppress(FileNotFoundError):
        names, problem = json.loads((folder / 'frames.json').read_bytes())
        if all((folder / frame).is_file() for frame in names):
            return {frame: folder / frame for frame in names}, problem
    video, names = Video(path), []
    video.every = spacing(video.stated)
    for frame, image in video:
        names.append(prefix + frame.removeprefix(path.stem))
        with atomic_path(folder / names[-1]) as scratch:
            image.save(scratch, 'JPEG', quality=95)
    write_json(folder / 'frames.json', [names, video.problem()])
    return {frame: folder / frame for frame in names}, video.problem()


def _videos(folder: Path, photos: Mapping[str, Path]) -> dict[str, Path]:
    """Without the clips that phones save beside a photo, under its name."""
    stills = {os.path.splitext(name)[0].casefold() for name in photos}
    found = {p.relative_to(folder).as_posix(): p for p in files_in(folder, {*VIDEO_SUFFIXES})}
    return {n: p for n, p in found.items() if os.path.splitext(n)[0].casefold() not in stills}


def find_footage(place: str | Path) -> Footage:
    """A folder's photos and frames. A video is decoded only the first time that it is met."""
    place = Path(place).expanduser()
    if place.is_file() and place.suffix.lower() in VIDEO_SUFFIXES:
        found = Footage({}, {place.name: place})
    else:
        only_videos = bool(_videos(place, {})) and not files_in(place, SUFFIXES)
        photos = {} if only_videos else find_originals(place)
        found = Footage(photos, _videos(place, photos))
    stems = Counter(os.path.splitext(name)[0].casefold() for name in found.videos)
    for name, path in found.videos.items():
        stem = os.path.splitext(name)[0]
        try:
            frames, problem = _frames(path, stem if stems[stem.casefold()] == 1 else name)
        except AnyShotError as error:
            frames, problem = {}, str(error)
        if problem:
            found.problems[name] = problem
        for frame, file in frames.items():
            found.photos.setdefault(frame, file)  # the folder may hold this frame already
            found.video_of[frame] = name
    if not found.photos:
        raise AnyShotError(next(iter(found.problems.values())))
    return found
