"""A folder of YOLO labels: the number of each class, and the layout that training tools expect."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mmdet_anyshot.apis.anyshot.outputs import check_replaced
from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.detections import Stems
from mmdet_anyshot.collection.drawings import is_as_signed
from mmdet_anyshot.collection.photos import files_in
from mmdet_anyshot.collection.records import Records, content_key
from mmdet_anyshot.collection.yolo import (
    CLASSES_FILE,
    data_set_of,
    holds_rows,
    names_files_in,
    read_data_file,
)
from mmdet_anyshot.collection.yolo_layout import (
    DATA_FILE,
    IMAGES,
    LABELS,
    data_text,
    has_layout,
    label_copy,
)
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path


def _is_linked(target: Path, photo: Path | None) -> bool:
    return bool(photo and photo.exists() and target.exists() and target.samefile(photo))


def place_photo(photo: Path, target: Path) -> None:
    """As a link where the disk has them, which takes no room."""
    if _is_linked(target, photo):
        return
    with atomic_path(target) as scratch:
        for link in (scratch.hardlink_to, scratch.symlink_to):
            with suppress(OSError):
                return link(photo.resolve())
        shutil.copyfile(photo, scratch)


class YoloFolder:
    """``paths`` has the photos that are files, and ``others`` the places that are read or written.

    Attributes:
        obstacle: Why the folder gets no layout, if it does not.
        numbers: After ``plan``, the number of each class.
        lists: The files of class names that must be written for that.
        renumbered: Whether the labels that are to be replaced would be misread by those files.
    """

    def __init__(
        self, folder: Path, paths: Mapping[str, Path], stem: Stems, others: Iterable[Path]
    ) -> None:
        self.folder, self._paths, self._stem = folder, paths, stem
        self.obstacle = self._obstacle(list(others))
        self.numbers: dict[str, int] = {}
        self.lists: dict[Path, str] = {}
        self.renumbered = False

    def _obstacle(self, others: Sequence[Path]) -> str | None:
        if any(name.startswith(f'{LABELS}/') for name in self._paths):
            return f'some photos are in a folder named {LABELS}'
        if has_layout(self.folder):
            return None
        first = next(iter(self._paths.values()), None)
        if first and first.parent.resolve().is_relative_to(self.folder):
            return 'it holds the photos'
        for path in (self.folder / name for name in (IMAGES, LABELS, DATA_FILE)):
            if path.exists() or any(other.is_relative_to(path) for other in others):
                return f'{path} is in use'
        return None

    def label_files(self, photo: str) -> list[Path]:
        name = f'{self._stem(photo)}.txt'
        return [self.folder / own for own in [name, label_copy(name)][: 1 if self.obstacle else 2]]

    def image_file(self, photo: str) -> Path:
        return self.folder / IMAGES / (self._stem(photo) + os.path.splitext(photo)[1])

    def check_images(self, photos: Iterable[str], records: Records) -> None:
        def is_ours(path: Path) -> bool:
            return path.is_file() and (
                content_key(path) in records.history(path) or is_as_signed(path)
            )

        if not self.obstacle and has_layout(self.folder):
            files = ((self.image_file(photo), self._paths.get(photo)) for photo in photos)
            others = (own for own, path in files if not (own.is_symlink() or _is_linked(own, path)))
            check_replaced(others, is_ours, ())

    def _names(
        self, classes: Sequence[str], targets: set[Path], records: Records
    ) -> tuple[dict[int, str], bool]:
        """The class of each number, and whether ``classes.txt`` must be written for that."""
        own = self.folder / CLASSES_FILE
        parents = {path.parent for path in targets}
        inner = {up for parent in parents for up in (parent, *parent.parents)}
        for folder in inner - {self.folder, *self.folder.parents}:
            if nearer := names_files_in(folder):
                raise AnyShotError(
                    f'{nearer[0]} would give the new labels other classes. Write to another place.'
                )
        files = files_in(self.folder, {'.txt'})
        staying = next((path for path in files if path not in targets and holds_rows(path)), None)
        is_ours = own.exists() and records.is_unchanged(own)
        known = data_set_of(self.folder, self.folder)
        if not staying and (is_ours or not known or known.file.parent != self.folder):
            names = dict(enumerate(classes))
            self.renumbered = known is not None and not known.names.items() <= names.items()
            return names, True
        if known is None:
            raise AnyShotError(
                f'{staying} has no class names, and would get those of this model. Write to '
                'another place.'
            )
        keys = set(map(name_key, known.names.values()))
        if not (new := [name for name in classes if name_key(name) not in keys]):
            if known.file != own:
                self.obstacle = self.obstacle or f'{known.file} describes its labels'
            return known.names, False
        if not is_ours:
            raise AnyShotError(
                f'{known.file} lacks {quoted(new, 3)}, and is not ours to change. Add those '
                'at its end, or write to another place.'
            )
        return dict(enumerate([*known.names.values(), *new])), True

    def plan(self, classes: Sequence[str], targets: Iterable[Path], records: Records) -> None:
        """Refuse if labels in ``targets`` would change what the others mean, or be misread."""
        names, is_new = dict(enumerate(classes)), True
        self.lists, self.renumbered, data_file = {}, False, self.folder / DATA_FILE
        if self.folder.exists():
            names, is_new = self._names(classes, set(targets), records)
        numbers = {name_key(name): number for number, name in names.items()}
        self.numbers = {name: numbers[name_key(name)] for name in classes}
        if is_new:
            self.lists[self.folder / CLASSES_FILE] = ''.join(f'{n}\n' for n in names.values())
        described = read_data_file(data_file) if data_file.is_file() else None
        is_kept_up = not self.obstacle or has_layout(self.folder)
        if is_kept_up and not (described and described.names == names):
            check_replaced([data_file], records.is_unchanged, ())
            self.lists[data_file] = data_text(names)
