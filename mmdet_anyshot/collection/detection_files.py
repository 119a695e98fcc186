"""Detections in the formats that labelling tools import."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.files import atomic_path


@dataclass(frozen=True)
class Detection:
    """``box`` is left, top, right, bottom, and each outline is x, y, x, y..., all in pixels."""

    name: str
    score: float
    box: tuple[float, float, float, float]
    outlines: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class PhotoDetections:
    """A photo by its path within the folder, with its size as displayed. The best come first."""

    photo: str
    width: int
    height: int
    detections: list[Detection]


@collector_paused()
def write_coco(out: Path, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> None:
    ids = {name: number for number, name in enumerate(classes, start=1)}
    images: list[dict] = []
    annotations: list[dict] = []
    for number, photo in enumerate(photos, start=1):
        images.append(
            dict(id=number, file_name=photo.photo, width=photo.width, height=photo.height)
        )
        for found in photo.detections:
            left, top, right, bottom = found.box
            size = [round(right - left, 2), round(bottom - top, 2)]
            annotations.append(
                dict(
                    id=len(annotations) + 1,
                    image_id=number,
                    category_id=ids[found.name],
                    bbox=[left, top, *size],
                    area=round(size[0] * size[1], 2),
                    segmentation=found.outlines,
                    iscrowd=0,
                    score=found.score,
                )
            )
    content = dict(
        info=dict(description='Model-labelled by mmdet_anyshot'),
        licenses=[],
        images=images,
        categories=[dict(id=number, name=name, supercategory='') for name, number in ids.items()],
        annotations=annotations,
    )
    with atomic_path(out) as scratch:
        scratch.write_text(json.dumps(content))


def names_beside(photos: Sequence[str], suffix: str) -> Iterator[str]:
    """A name for each photo. Where ``a.jpg`` and ``a.png`` would share one, they stay whole."""
    stems = [os.path.splitext(photo)[0] for photo in photos]
    uses = Counter(stem.casefold() for stem in [*stems, 'classes'])
    for photo, stem in zip(photos, stems, strict=True):
        yield (stem if uses[stem.casefold()] == 1 else photo) + suffix


def _write_each(
    out: Path, suffix: str, photos: Sequence[PhotoDetections], text: Callable[..., str]
) -> None:
    for photo, name in zip(photos, names_beside([p.photo for p in photos], suffix), strict=True):
        with atomic_path(out / name) as scratch:
            scratch.write_text(text(photo), encoding='utf-8', errors='replace')


def write_yolo(out: Path, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> None:
    labels = {name: label for label, name in enumerate(classes)}

    def line(found: Detection, width: int, height: int) -> str:
        left, top, right, bottom = found.box
        numbers = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        if found.outlines:
            numbers = max(found.outlines, key=len)
        shares = (f'{n / (height if i % 2 else width):.6f}' for i, n in enumerate(numbers))
        return f'{labels[found.name]} {" ".join(shares)}\n'

    _write_each(
        out, '.txt', photos, lambda p: ''.join(line(d, p.width, p.height) for d in p.detections)
    )
    with atomic_path(out / 'classes.txt') as scratch:
        scratch.write_text(''.join(f'{name}\n' for name in classes), encoding='utf-8')


def _element(parent: ElementTree.Element, tag: str, **children: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    for name, value in children.items():
        ElementTree.SubElement(element, name).text = str(value)
    return element


def _voc_xml(photo: PhotoDetections) -> str:
    root = ElementTree.Element('annotation')
    _element(root, 'filename').text = Path(photo.photo).name
    _element(root, 'size', width=photo.width, height=photo.height, depth=3)
    for found in photo.detections:
        item = _element(root, 'object', name=found.name, difficult=0, score=found.score)
        sides = zip(
            ('xmin', 'ymin', 'xmax', 'ymax'),
            found.box,
            [photo.width, photo.height] * 2,
            strict=True,
        )
        _element(item, 'bndbox', **{side: min(round(at) + 1, most) for side, at, most in sides})
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding='unicode') + '\n'


def write_voc(out: Path, classes: Sequence[str], photos: Sequence[PhotoDetections]) -> None:
    _write_each(out, '.xml', photos, _voc_xml)


WRITERS = {'coco': write_coco, 'yolo': write_yolo, 'voc': write_voc}
