"""Boxes as labelling tools save them: COCO JSON, VOC XML and YOLO text."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.labels import Box, Labels
from mmdet_anyshot.collection.photos import PhotoIndex, UnreadablePhoto, files_in, photo_size
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import read_text, text_lines

_NAME_FILES = ('classes.txt', 'obj.names', 'classes.names', 'data.yaml', 'dataset.yaml')
_MOST_OVERHANG = 1.05  # of a YOLO coordinate


@contextmanager
def _reading(place: object, expected: str) -> Iterator[None]:
    try:
        yield
    except AnyShotError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, yaml.YAMLError) as e:
        raise AnyShotError(f'{place} is not {expected} ({e!r}). Correct or export it again.') from e


class _BoxReader:
    def __init__(self, photos: Mapping[str, Path], labels: Labels) -> None:
        self.photos, self.labels, self.index = photos, labels, PhotoIndex(list(photos))
        self.sizes: dict[str, tuple[int, int]] = {}

    def _photo(self, listed: str, place: str, stated: Sequence[Any] = ()) -> str | None:
        if (photo := self.index.find(listed, place)) is None:
            self.labels.not_found(listed, place)
            return None
        try:
            size = self.sizes[photo] = photo_size(self.photos[photo])
        except UnreadablePhoto as error:
            self.labels.problems[photo] = str(error)
            return None
        stated = tuple(float(side or 0) for side in stated)
        if stated and all(stated) and stated != size:
            raise AnyShotError(
                f'{place} was drawn on {stated[0]:g} x {stated[1]:g} pixels, but {photo} shows '
                f'as {size[0]} x {size[1]}. Boxes must refer to the photo as displayed: it may '
                'have been resized, or labelled without its EXIF rotation.'
            )
        self.labels.boxes.setdefault(photo, [])
        return photo

    def _add(
        self, photo: str, name: str, corners: Sequence[float], ignored: bool, place: str
    ) -> None:
        if not all(map(math.isfinite, corners)):
            raise ValueError(f'the box {list(corners)}')
        (left, right), (top, bottom) = (
            sorted(min(max(value, 0), side) for value in values)
            for values, side in zip((corners[::2], corners[1::2]), self.sizes[photo], strict=True)
        )
        box = Box(self.labels.label(name, place), (left, top, right, bottom), ignored)
        if left == right or top == bottom:
            self.labels.skipped_boxes.append(place)
        else:
            self.labels.boxes[photo].append(box)

    def coco(self, path: Path) -> None:
        with _reading(path, 'COCO JSON with images, categories and annotations'):
            content = json.loads(path.read_bytes())
            names = {
                str(item['id']): '' if item['name'] is None else str(item['name'])
                for item in content['categories']
            }
            photos = {
                str(item['id']): self._photo(
                    item['file_name'], str(path), (item.get('width'), item.get('height'))
                )
                for item in content['images']
            }
            if len(photos) < len(content['images']) or len(names) < len(content['categories']):
                raise AnyShotError(f'{path} gives one id to two images or categories. Renumber.')
            annotations = list(content['annotations'])
        for number, item in enumerate(annotations, start=1):
            place = f'{path}, annotation {number}'
            with _reading(place, 'a box of a listed image and category'):
                if photo := photos[str(item['image_id'])]:
                    x, y, width, height = map(float, item['bbox'])
                    name, crowd = names[str(item['category_id'])], int(item.get('iscrowd') or 0)
                    self._add(photo, name, (x, y, x + width, y + height), bool(crowd), place)

    def voc(self, path: Path, stem: str) -> None:
        with _reading(path, 'VOC XML'):
            root = ElementTree.parse(path).getroot()
            if root.tag != 'annotation':
                raise ValueError(f'it starts with <{root.tag}>, not <annotation>')
            # The name inside goes stale when files are renamed, so the file's own comes first.
            listed = stem if self.index.find(stem, str(path)) else root.findtext('filename') or stem
            size = [(root.findtext(f'size/{side}') or '').strip() for side in ('width', 'height')]
            photo = self._photo(listed, str(path), size)
        for number, item in enumerate(root.iterfind('object') if photo else (), start=1):
            with _reading(place := f'{path}, object {number}', 'a VOC object with a bndbox'):
                sides = ('xmin', 'ymin', 'xmax', 'ymax')
                # VOC counts pixels from 1. As in MMDetection, all four move by one.
                corners = [float(item.findtext(f'bndbox/{side}', '')) - 1 for side in sides]
                difficult = item.findtext('difficult', '').strip().lower() in ('1', 'true')
                self._add(str(photo), item.findtext('name', ''), corners, difficult, place)

    def yolo(self, path: Path, stem: str, names: Mapping[int, str]) -> None:
        if (photo := self._photo(stem, str(path))) is None:
            return
        width, height = self.sizes[photo]
        for number, line in text_lines(path):
            with _reading(place := f'{path}, line {number}', '"class x y width height"'):
                label, *values = map(float, line.split())
                if label not in names:
                    raise AnyShotError(f'{place}: class {label:g} has no name. Add it to the list.')
                if len(values) in (4, 5):  # the fifth is a score
                    x, y, w, h = values = values[:4]
                    xs, ys = [x - w / 2, x + w / 2], [y - h / 2, y + h / 2]
                elif len(values) >= 6:  # an outline
                    xs, ys = values[:-1:2], values[1::2]
                else:
                    raise ValueError(f'{len(values) + 1} numbers')
                if max(values) > _MOST_OVERHANG:
                    raise AnyShotError(f"{place}: YOLO's numbers are shares of the photo, up to 1.")
                corners = min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height
                self._add(photo, names[int(label)], corners, False, place)


def _yolo_names(folder: Path) -> dict[int, str]:
    near = [folder, *folder.resolve().parents[:2]]
    path = next((p for up in near for name in _NAME_FILES if (p := up / name).is_file()), None)
    if path is None:
        raise AnyShotError(
            f'{folder} holds YOLO boxes but no class names. Put classes.txt there, with a name on '
            'each line.'
        )
    if path.suffix != '.yaml':
        return dict(enumerate(name for _, name in text_lines(path)))
    with _reading(path, 'a YOLO data file with "names"'):
        names = yaml.load(read_text(path), yaml.BaseLoader)['names']  # "no" stays a name
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(label): name for label, name in pairs}


def read_boxes(place: Path, photos: Mapping[str, Path], labels: Labels) -> None:
    """A COCO file, or a folder with VOC or YOLO files, one for each photo."""
    if not place.exists():
        raise AnyShotError(f'{place} does not exist. Give a COCO file, or a folder of box files.')
    reader, folder = _BoxReader(photos, labels), place if place.is_dir() else place.parent
    files = files_in(place, {'.json', '.xml', '.txt'}) if place.is_dir() else [place]
    stems = {path: path.relative_to(folder).with_suffix('').as_posix() for path in files}
    xml, txt, coco = (
        [p for p in files if p.suffix.lower() == s] for s in ('.xml', '.txt', '.json')
    )
    txt = [path for path in txt if reader.index.find(stems[path], str(path))]  # not lists or notes
    if xml and txt:
        raise AnyShotError(f'{place} holds both VOC and YOLO boxes. Give a folder with one kind.')
    if len(coco) > 1 and not xml + txt:
        raise AnyShotError(f'{place} holds {quoted(map(str, coco), 3)}. Give one COCO file.')
    for path in xml:
        reader.voc(path, stems[path])
    names = _yolo_names(folder) if txt else {}
    for path in txt:
        reader.yolo(path, stems[path], names)
    for path in () if xml + txt else coco:
        reader.coco(path)
    if not labels.boxes:
        raise AnyShotError(
            f'{place} has no COCO, VOC or YOLO boxes for these photos, such as '
            f'{next(iter(photos))!r}. {next(iter(labels.problems.values()), "")}'
        )
    for photo, boxes in labels.boxes.items():
        labels.boxes[photo] = list(dict.fromkeys(boxes))
