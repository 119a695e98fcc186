"""VOC XML: a file for each photo."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from mmdet_anyshot.collection.box_reader import BoxReader, reading
from mmdet_anyshot.collection.detections import PhotoDetections, write_each


def read_voc(reader: BoxReader, path: Path, stem: str) -> None:
    with reading(path, 'VOC XML'):
        root = ElementTree.parse(path).getroot()
        if root.tag != 'annotation':
            raise ValueError(f'it starts with <{root.tag}>, not <annotation>')
        # The name inside goes stale when files are renamed, so the file's own comes first.
        listed = stem if reader.index.find(stem, str(path)) else root.findtext('filename') or stem
        size = [(root.findtext(f'size/{side}') or '').strip() for side in ('width', 'height')]
        photo = reader.photo(listed, str(path), size)
    for number, item in enumerate(root.iterfind('object') if photo else (), start=1):
        with reading(place := f'{path}, object {number}', 'a VOC object with a bndbox'):
            sides = ('xmin', 'ymin', 'xmax', 'ymax')
            # VOC counts pixels from 1. As in MMDetection, all four move by one.
            corners = [float(item.findtext(f'bndbox/{side}', '')) - 1 for side in sides]
            difficult = item.findtext('difficult', '').strip().lower() in ('1', 'true')
            reader.add(str(photo), item.findtext('name', ''), corners, difficult, place)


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
    write_each(out, '.xml', photos, _voc_xml)
