"""Where ``detect`` writes its labels, and the record that it keeps of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mmdet_anyshot.apis.anyshot.outputs import check_replaced, checked_output
from mmdet_anyshot.classes.names import name_key, quoted
from mmdet_anyshot.collection.coco import coco_text, is_unrecorded_coco
from mmdet_anyshot.collection.detections import PhotoDetections, names_beside
from mmdet_anyshot.collection.photos import SUFFIXES, files_in
from mmdet_anyshot.collection.records import Records, Run
from mmdet_anyshot.collection.voc import is_unrecorded_voc, voc_text
from mmdet_anyshot.collection.yolo import (
    CLASSES_FILE,
    data_set_of,
    holds_rows,
    names_files_in,
    yolo_text,
)
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

FORMATS = {'coco': '.json', 'yolo': '.txt', 'voc': '.xml'}
_OF_FILES = {*FORMATS.values(), *SUFFIXES, '.csv', '.tsv', '.xlsx', '.xls', '.yaml', '.zip', '.mp4'}


class LabelOutput:
    """``paths`` has all photos that are files; ``inputs`` are the other files being read."""

    def __init__(
        self,
        out: str | Path,
        format: str,
        paths: Mapping[str, Path],
        *,
        inputs: Sequence[str | Path | None] = (),
        overwrite: bool = False,
    ) -> None:
        self.format, self.paths, self.inputs = format, paths, [*inputs, *paths.values()]
        is_file = format == 'coco'
        self.path = checked_output(
            out, folder=not is_file, overwrite=overwrite, suffix='.json' if is_file else None
        )
        if not is_file and self.path.suffix.lower() in _OF_FILES and not self.path.is_dir():
            raise AnyShotError(
                f'{out} is named like a file, but {format} output is a folder. Drop the suffix.'
            )

    def _targets(self, photos: Sequence[str]) -> list[Path]:
        if self.format == 'coco':
            return [self.path]
        # Named among all photos: a.txt would be no less unclear for a.png being left out.
        everyone = list(dict.fromkeys([*self.paths, *photos]))
        names = dict(zip(everyone, names_beside(everyone, FORMATS[self.format]), strict=True))
        return [self.path / names[photo] for photo in photos]

    def _yolo_names(
        self, classes: Sequence[str], targets: Sequence[Path], records: Records
    ) -> tuple[dict[int, str], bool]:
        """The class of each number, and whether ``classes.txt`` must be written for that."""
        own, replaced = self.path / CLASSES_FILE, set(targets)
        if not self.path.exists():
            return dict(enumerate(classes)), True
        inner = {up for path in targets for up in path.relative_to(self.path).parents[:-1]}
        for folder in inner:
            if nearer := names_files_in(self.path / folder):
                raise AnyShotError(
                    f'{nearer[0]} would give the new labels other classes. Write to another place.'
                )
        files = files_in(self.path, {'.txt'})
        staying = next((path for path in files if path not in replaced and holds_rows(path)), None)
        is_ours = own.exists() and records.is_unchanged(own)
        known = data_set_of(self.path, self.path)
        if not staying and (is_ours or not known or known.file.parent != self.path):
            return dict(enumerate(classes)), True
        if known is None:
            raise AnyShotError(
                f'{staying} has no class names, and would get those of this model. Write to '
                'another place.'
            )
        keys = set(map(name_key, known.names.values()))
        if not (new := [name for name in classes if name_key(name) not in keys]):
            return known.names, False
        if not is_ours:
            raise AnyShotError(
                f'{known.file} lacks {quoted(new, 3)}, and is not ours to change. Add those '
                'at its end, or write to another place.'
            )
        return dict(enumerate([*known.names.values(), *new])), True

    def check(self, photos: Sequence[str], classes: Sequence[str]) -> tuple[dict[int, str], bool]:
        """Refuse if labels for these photos would replace a person's, or change their meaning."""
        targets = self._targets(photos)
        is_unrecorded = dict(coco=is_unrecorded_coco, voc=is_unrecorded_voc).get(self.format)
        with Records() as records:

            def is_ours(path: Path) -> bool:
                return path.is_file() and (
                    records.is_unchanged(path) or bool(is_unrecorded and is_unrecorded(path))
                )

            check_replaced(targets, is_ours, self.inputs)
            if self.format != 'yolo':
                return {}, False
            return self._yolo_names(classes, targets, records)

    @collector_paused()
    def write(self, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> list[str]:
        """Returns what the user should be told."""
        listed = [photo.photo for photo in photos]
        names, write_names = self.check(listed, classes)  # a person may have been at work meanwhile
        texts = {}
        if write_names:
            texts[self.path / CLASSES_FILE] = ''.join(f'{name}\n' for name in names.values())
        if self.format == 'coco':
            contents = [coco_text(classes, photos)]
        elif self.format == 'voc':
            contents = [voc_text(photo) for photo in photos]
        else:
            numbers = {name_key(name): number for number, name in names.items()}
            labels = {name: numbers[name_key(name)] for name in classes}
            contents = [yolo_text(photo, labels) for photo in photos]
        texts.update(zip(self._targets(listed), contents, strict=True))
        files = {path: text.encode(errors='replace') for path, text in texts.items()}
        run = Run(photos, self.paths)
        with run.writing(self.path.parent if self.format == 'coco' else self.path, files):
            for path, content in files.items():
                with atomic_path(path) as scratch:
                    scratch.write_bytes(content)
        try:
            run.remember()
        except (AnyShotError, OSError) as error:
            return [
                f'These guesses will be recognised only in the folder that they are in: {error}'
            ]
        return []
