"""VOC XML: a file for each photo."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmdet_anyshot.collection.detections import SIGNATURE, Detection, PhotoDetections
from mmdet_anyshot.collection.listings import (
    Listing,
    Shape,
    centred,
    hull,
    is_set,
    model_score,
    reading,
    stated_size,
    turned,
)

_SIDES = ('xmin', 'ymin', 'xmax', 'ymax')


def _text(parent: Element, path: str) -> str:
    return parent.findtext(path, '').strip()


def _shape(item: Element, place: str) -> Shape:
    attributes = {_text(a, 'name'): _text(a, 'value') for a in item.iterfind('attributes/*')}
    # VOC counts pixels from 1. As in MMDetection, all four sides move by one.
    if item.find('robndbox') is None:
        corners = hull([float(_text(item, f'bndbox/{side}')) - 1 for side in _SIDES])
        degrees = float(attributes.get('rotation') or 0)  # CVAT's
    else:  # roLabelImg's
        x, y, width, height, angle = (
            float(_text(item, f'robndbox/{tag}')) for tag in ('cx', 'cy', 'w', 'h', 'angle')
        )
        corners, degrees = centred(x - 1, y - 1, width, height), math.degrees(angle)
    score = model_score(_text(item, 'score') or attributes.get('score'))
    difficult = is_set(_text(item, 'difficult'))
    return Shape(_text(item, 'name'), turned(corners, degrees), place, difficult, score)


def read_voc(path: Path, stem: str) -> Listing:
    with reading(path, 'VOC XML'):
        root = ElementTree.parse(path).getroot()
        for element in root.iter():
            element.tag = element.tag.rpartition('}')[2]  # without a namespace
        if root.tag != 'annotation':
            raise ValueError(f'it starts with <{root.tag}>, not <annotation>')
        size = stated_size(_text(root, 'size/width'), _text(root, 'size/height'))
    listing = Listing(stem, path, size=size, stated_name=_text(root, 'filename'))
    listing.stated_folder = _text(root, 'folder')
    for number, item in enumerate(root.iterfind('object'), start=1):
        with reading(place := f'{path}, object {number}', 'a VOC object with a bndbox'):
            listing.shapes.append(_shape(item, place))
    return listing


def _element(parent: Element, tag: str, **children: object) -> Element:
    element = ElementTree.SubElement(parent, tag)
    for name, value in children.items():
        ElementTree.SubElement(element, name).text = str(value)
    return element


def voc_text(photo: PhotoDetections, signed: bool = True) -> str:
    root = Element('annotation')
    _element(root, 'filename').text = Path(photo.photo).name
    if signed:
        _element(root, 'source', annotation=SIGNATURE)
    _element(root, 'size', width=photo.width, height=photo.height, depth=3)
    for found in photo.detections:
        item = _element(root, 'object', name=found.name, difficult=0, score=found.score)
        sides = zip(_SIDES, found.box, [photo.width, photo.height] * 2, strict=True)
        _element(item, 'bndbox', **{side: min(round(at) + 1, most) for side, at, most in sides})
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding='unicode') + '\n'


def is_unrecorded_voc(path: Path) -> bool:
    """Whether it is, to the letter, what releases up to 0.3.0 wrote for the boxes in it."""
    try:
        listing = read_voc(path, path.stem)
        found = [Detection(s.name, s.score or 1.0, s.corners) for s in listing.shapes]
        photo = PhotoDetections(
            listing.stated_name, int(listing.size[0]), int(listing.size[1]), found
        )
        return path.read_text(encoding='utf-8') == voc_text(photo, signed=False)
    except ValueError:
        return False
