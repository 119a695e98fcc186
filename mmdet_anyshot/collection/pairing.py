"""Which photo a label belongs to. A label that could be another photo's is paired with none."""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import SUFFIXES
from mmdet_anyshot.errors import AnyShotError

type Steps = tuple[str, ...]

# Folders that part photos from their labels, and not one photo from another.
_BY_KIND = re.compile(
    r'(jpeg|png)?images?|imgs?|photos?|pictures?|labels?|annotations?|data|default|obj_\w+_data'
)
_PART = re.compile(r'(?:obj_)?(train|val|test)(?:ing|id|idation)?(?:_data|[ _-]?\d*)')
_ELSEWHERE = re.compile(r'[/\\~]|\w+:[/\\]')  # an absolute path or a URL
_UPLOAD = re.compile(r'(?:.*[/\\])?([0-9a-f]{8})(?:-|__)([^/\\]+)')  # as Label Studio renames it


def _key(name: str) -> str:
    return ' '.join(unicodedata.normalize('NFC', name).split()).casefold()


def _steps(path: str) -> Steps:
    *folders, name = re.split(r'[/\\]', _key(path))
    return *(f for f in folders if f.strip('.') and not _BY_KIND.fullmatch(f)), name


def _shared_start(paths: Iterable[Steps]) -> Steps:
    alike = takewhile(lambda steps: len(set(steps)) == 1, zip(*paths, strict=False))
    return tuple(steps[0] for steps in alike)


def is_layout_folder(name: str) -> bool:
    """Whether it names a part of a data set or a kind of file, and so no class."""
    return bool(_BY_KIND.fullmatch(_key(name)) or part_named([name]))


def part_named(folders: Sequence[str]) -> str | None:
    """``train``, ``val`` or ``test``, by the innermost folder that is such a part."""
    return next((m[1] for f in reversed(folders) if (m := _PART.fullmatch(_key(f)))), None)


class _Fit(IntEnum):
    MOVED = 0  # the name starts with folders that the photo is not in
    ENDING = 1
    WHOLE = 2


class _Claim(NamedTuple):
    photo: str
    fit: _Fit
    respelled: bool = False


@dataclass(frozen=True)
class Mention:
    """A photo's name in a label file.

    Attributes:
        part: The part of a data set that the label file lies in or states.
        stated: Another name to try, if ``name`` is that of the label file itself.
    """

    name: str
    place: str
    part: str | None = None
    stated: str = ''


class PhotoIndex:
    """Finds the photo that a name means, though its case or the folders before it differ."""

    def __init__(self, photos: Mapping[str, Path]) -> None:
        self.photos = photos
        first, path = next(iter(photos.items()))
        self.root = Path(os.path.abspath(path)).parents[first.count('/')]
        self._above = _steps(f'{self.root}/')[:-1]
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._whole: dict[Steps, list[str]] = defaultdict(list)
        self._endings: dict[Steps, list[str]] = defaultdict(list)
        self._other_folders: dict[str, bool] = {}
        self.parts: dict[str, str | None] = {}
        for name in photos:
            *folders, file = steps = _steps(name)
            self.parts[name] = part_named([*self.root.parts[-2:], *name.split('/')[:-1]])
            self._other_folders.update(dict.fromkeys(folders, True))
            self._exact[os.path.splitext(name)[0]].append(name)
            for spelled in (steps, (*folders, os.path.splitext(file)[0])):
                self._whole[spelled].append(name)
                for start in range(1, len(spelled)):
                    self._endings[spelled[start:]].append(name)

    def part_of(self, folder: Path) -> str | None:
        """The part that a folder of labels is for, by the folders that the photos do not share."""
        steps = Path(os.path.abspath(folder)).parts
        shared = len(_shared_start([steps, self.root.parts]))
        return part_named(steps[shared:][-3:])

    def _is_other_folder(self, name: str) -> bool:
        """Whether a folder of this name, among the photos or near them, has photos of its own."""
        if name not in self._other_folders:
            near = (path for up in self.root.parents[:2] for path in up.glob('*/'))
            files = (file for path in near if _key(path.name) == name for file in path.rglob('*'))
            self._other_folders[name] = name not in self._above and any(
                file.suffix.lower() in SUFFIXES for file in files
            )
        return self._other_folders[name]

    def _candidates(self, name: str) -> Iterator[tuple[list[str], _Fit]]:
        yield [name] * (name in self.photos) or self._exact.get(name, []), _Fit.WHOLE
        steps = _steps(name)
        yield self._whole.get(steps, []), _Fit.WHOLE
        yield self._endings.get(steps, []), _Fit.ENDING
        for start in range(1, len(steps)):
            fit = _Fit.WHOLE if self._above[-start:] == steps[:start] else _Fit.MOVED
            yield self._whole.get(steps[start:], []), fit

    def _claim(self, name: str, mention: Mention) -> _Claim | None:
        for found, fit in self._candidates(name):
            found = [p for p in found if not mention.part or self.parts[p] in (None, mention.part)]
            if len(found) > 1:
                raise AnyShotError(
                    f'{mention.place}: {name!r} could be any of {quoted(found, 4)}. Give its '
                    'folder and its suffix too.'
                )
            if found:
                return _Claim(found[0], fit, name != mention.name)
        return None

    def knows(self, name: str) -> bool:
        return any(found for found, _ in self._candidates(unquote(name)))

    def _was_moved(self, name: str, photo: str, shared: Steps, names_root: bool) -> bool:
        """Whether the folders that ``name`` starts with are just where the photos once lay."""
        if os.path.isabs(name) and os.path.isfile(name):
            return filecmp.cmp(name, self.photos[photo], shallow=False)
        before = _steps(name)[: -len(_steps(photo))]
        if before[-1:] == self._above[-1:]:
            return not self._is_other_folder(before[-2])
        # A tool may put all label files in one folder, which CVAT calls "train" unless told.
        is_wrapper, part, own = before == shared, part_named(before[-1:]), self.parts[photo]
        return (
            (is_wrapper or bool(_ELSEWHERE.match(name)))
            and (part in (None, own) or (is_wrapper and part == 'train' and own is None))
            and not names_root
            and not self._is_other_folder(before[-1])
        )

    def pair(
        self, mentions: Sequence[Mention], labels: Labels, own_files: bool = False
    ) -> list[str | None]:
        """The photo of each mention. Those that have none are reported in ``labels``.

        With ``own_files``, the names are the paths of label files, one for each photo.
        """
        folders = {_steps(mention.name)[:-1] for mention in mentions}
        shared = _shared_start(folders) if own_files else ()
        names_root = any(self._above[-1] in steps for steps in folders if self._above)
        # Eight digits alone may be a date.
        uploads = any((m := _UPLOAD.fullmatch(n.name)) and not m[1].isdigit() for n in mentions)
        claims: dict[tuple[str, str | None], _Claim] = {}
        for mention in mentions:
            for name in _spellings(mention, uploads):
                if (claim := self._claim(name, mention)) and (
                    claim.fit > _Fit.MOVED or self._was_moved(name, claim.photo, shared, names_root)
                ):
                    claims[mention.name, mention.part] = claim
                    break
        _drop_doubtful(claims)
        found = [claims.get((mention.name, mention.part)) for mention in mentions]
        self._report(zip(mentions, found, strict=True), labels)
        return [claim.photo if claim else None for claim in found]

    def _report(self, pairs: Iterable[tuple[Mention, _Claim | None]], labels: Labels) -> None:
        parts, assumed, others, lost = set(self.parts.values()), [], [], []
        for mention, claim in pairs:
            part = part_named(_steps(mention.name)[:-1]) or mention.part
            if claim:
                if claim.respelled or claim.fit == _Fit.MOVED:
                    assumed.append(f'{mention.name} as {claim.photo}')
            elif part and part not in parts and None not in parts:
                others.append(mention.name)
            else:
                lost.append(mention.name)
                labels.problems[
                    mention.name if mention.name not in self.photos else mention.place
                ] = (
                    f'{mention.place}: there is no photo that is surely {mention.name!r}. Correct '
                    'or remove it.'
                )
        labels.note('Paired, though the name or its folders differ', assumed, 'labels')
        labels.note('Left out, as they belong to another part of the data set', others, 'labels')
        labels.note('Left out, as they have no photo', lost, 'labels')


def _spellings(mention: Mention, uploads: bool) -> Iterator[str]:
    yield mention.name
    yield (name := unquote(mention.name.rpartition('?d=')[2]))
    if uploads and (upload := _UPLOAD.fullmatch(name)):
        yield upload[2]
        yield upload[2].replace('_', ' ')
    if mention.stated:
        yield '/'.join([*mention.name.split('/')[:-1], mention.stated])


def _drop_doubtful(claims: dict[tuple[str, str | None], _Claim]) -> None:
    """Where different names reach one photo, all but its own are of photos that are not here."""
    rivals: dict[str, dict] = defaultdict(dict)
    for key, claim in claims.items():
        *folders, name = _steps(key[0])
        stem, suffix = os.path.splitext(name)
        named = *folders, stem if suffix in SUFFIXES else name
        rivals[claim.photo][key] = (not claim.respelled, claim.fit), named
    for own in rivals.values():
        best = max(rank for rank, _ in own.values())
        is_certain = (
            best == (True, _Fit.WHOLE) or len({n for r, n in own.values() if r == best}) == 1
        )
        for key, (rank, _) in own.items():
            if rank != best or not is_certain:
                del claims[key]
