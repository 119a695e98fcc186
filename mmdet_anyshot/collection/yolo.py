"""YOLO text: a file for each photo, and one of class names."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from mmdet_anyshot.collection.box_reader import BoxReader, reading
from mmdet_anyshot.collection.detections import Detection, PhotoDetections, write_each
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path, read_text, text_lines

_NAME_FILES = ('classes.txt', 'obj.names', 'classes.names', 'data.yaml', 'dataset.yaml')
_MOST_OVERHANG = 1.05  # of a YOLO coordinate


def read_yolo(reader: BoxReader, path: Path, stem: str, names: Mapping[int, str]) -> None:
    if (photo := reader.photo(stem, str(path))) is None:
        return
    width, height = reader.sizes[photo]
    for number, line in text_lines(path):
        with reading(place := f'{path}, line {number}', '"class x y width height"'):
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
            reader.add(photo, names[int(label)], corners, False, place)


def yolo_names(folder: Path) -> dict[int, str]:
    near = [folder, *folder.resolve().parents[:2]]
    path = next((p for up in near for name in _NAME_FILES if (p := up / name).is_file()), None)
    if path is None:
        raise AnyShotError(
            f'{folder} holds YOLO boxes but no class names. Put classes.txt there, with a name on '
            'each line.'
        )
    if path.suffix != '.yaml':
        return dict(enumerate(name for _, name in text_lines(path)))
    with reading(path, 'a YOLO data file with "names"'):
        names = yaml.load(read_text(path), yaml.BaseLoader)['names']  # "no" stays a name
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(label): name for label, name in pairs}


def write_yolo(out: Path, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> None:
    labels = {name: label for label, name in enumerate(classes)}

    def line(found: Detection, width: int, height: int) -> str:
        left, top, right, bottom = found.box
        numbers = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        if found.outlines:
            numbers = max(found.outlines, key=len)
        shares = (f'{n / (height if i % 2 else width):.6f}' for i, n in enumerate(numbers))
        return f'{labels[found.name]} {" ".join(shares)}\n'

    write_each(
        out, '.txt', photos, lambda p: ''.join(line(d, p.width, p.height) for d in p.detections)
    )
    with atomic_path(out / 'classes.txt') as scratch:
        scratch.write_text(''.join(f'{name}\n' for name in classes), encoding='utf-8')
