"""Detections drawn on a photo, in one colour for each class."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.visualization.lettering import lettering, sized_font

type Colour = tuple[int, ...]

# Okabe and Ito's colours, which stay apart under colour blindness; all are light enough for text.
_COLOURS = ('#E69F00', '#56B4E9', '#00C08B', '#F0E442', '#CC79A7', '#FF7F3F', '#FFFFFF')
_GOLDEN_ANGLE = 137.5
_MIN_FONT_SIZE = 11
_PADDING = 2
_CROWD = 30  # more detections than this get small labels
_MAX_HIDDEN = 0.25  # the share of any box that one label may cover
_MAX_LABELLED = 0.15  # the share of the picture that all labels may cover


def _colour(label: int) -> Colour:
    further = f'hsl({label * _GOLDEN_ANGLE % 360:.0f}, 85%, {60 + label % 3 * 10}%)'
    return ImageColor.getrgb(_COLOURS[label] if label < len(_COLOURS) else further)


@dataclass(frozen=True)
class _Label:
    text: str
    font: ImageFont.FreeTypeFont
    colour: Colour

    @classmethod
    def of(cls, name: str, number: str, colour: Colour, font_size: int, max_width: int) -> _Label:
        """A name and its number, of which as much is kept as fits."""
        name, font_file = lettering(name)
        shortened = (f'{name[:end]}..' for end in range(len(name) - 1, 0, -1))
        for text in (f'{name} {number}', name, *shortened):
            label = cls(text, sized_font(font_file, font_size), colour)
            if label.size[0] <= max_width:
                break
        return label

    @property
    def size(self) -> tuple[int, int]:
        width = math.ceil(self.font.getlength(self.text))
        return width + 2 * _PADDING, round(self.font.size) + 2 * _PADDING

    def draw(self, canvas: ImageDraw.ImageDraw, left: float, top: float) -> None:
        width, height = self.size
        canvas.rectangle((left, top, left + width - 1, top + height - 1), fill=self.colour)
        middle = (left + width / 2, top + height / 2)
        canvas.text(middle, self.text, fill='black', font=self.font, anchor='mm')


def _overlaps(place: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    sides = np.minimum(place[2:], boxes[:, 2:]) - np.maximum(place[:2], boxes[:, :2])
    return sides.clip(min=0).prod(axis=1)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def _places(corners: Sequence, size: Sequence[int], picture: Sequence[int]) -> np.ndarray:
    """Boxes of ``size`` with these top left corners, moved into the picture."""
    inside = np.minimum(corners, np.subtract(picture, size)).clip(min=0)
    return np.hstack([inside, inside + size])


def _label_places(
    labels: Sequence[_Label], boxes: np.ndarray, picture: tuple[int, int]
) -> dict[int, np.ndarray]:
    """Best first, a place by its box for each label that has one where it hides little."""
    placed: dict[int, np.ndarray] = {}
    taken, max_hidden = np.empty((0, 4)), _MAX_HIDDEN * _areas(boxes)
    for index, (label, (left, top, right, bottom)) in enumerate(zip(labels, boxes, strict=True)):
        if _areas(taken).sum() > _MAX_LABELLED * math.prod(picture):
            break
        width, height = size = label.size
        around = [(left, top - height), (left, bottom), (right, top), (left - width, top)]
        places = _places(around, size, picture)
        for place in sorted(places, key=lambda place: _overlaps(place, boxes).sum()):
            if not _overlaps(place, taken).any() and (_overlaps(place, boxes) <= max_hidden).all():
                placed[index], taken = place, np.vstack([taken, place])
                break
    return placed


def _draw_key(
    canvas: ImageDraw.ImageDraw, rows: Sequence[_Label], boxes: np.ndarray, picture: tuple[int, int]
) -> None:
    """The rows that fit, in the corner where they hide least."""
    row_height = rows[0].size[1]
    rows = rows[: max(1, picture[1] // row_height)]
    size = max(row.size[0] for row in rows), len(rows) * row_height
    corners = _places([(0, 0), (picture[0], 0), (0, picture[1]), picture], size, picture)
    left, top, *_ = min(corners, key=lambda place: _overlaps(place, boxes).sum())
    for number, row in enumerate(rows):
        row.draw(canvas, left, top + number * row_height)


def drawn(image: Image.Image, found: PhotoDetections, classes: Sequence[str]) -> Image.Image:
    """``image`` is the photo at any size.

    Where a box has no room for its label, a key gives the colour and the count of each class.
    """
    image, items = image.copy(), found.detections
    canvas, zoom = (
        ImageDraw.Draw(image, 'RGBA'),
        np.divide(image.size, (found.width, found.height)),
    )
    unit = min(max(image.size), 2 * min(image.size)) / 400  # a panorama goes by its short side
    colours = {name: _colour(classes.index(name)) for name in {item.name for item in items}}
    boxes = np.reshape([item.box for item in items], (-1, 4)) * np.tile(zoom, 2)
    for item, box in zip(items[::-1], boxes[::-1], strict=True):  # the best end up on top
        for outline in item.outlines:
            points = (np.reshape(outline, (-1, 2)) * zoom).ravel().tolist()
            canvas.polygon(points, fill=(*colours[item.name], 102))
        line_width = min(max(2, 1.5 * unit), max(1, min(box[2:] - box[:2]) / 10))
        canvas.rectangle(box.tolist(), outline=colours[item.name], width=round(line_width))

    def label(name: str, number: str) -> _Label:
        font_size = max(_MIN_FONT_SIZE, round((5 if len(items) > _CROWD else 11) * unit))
        return _Label.of(name, number, colours[name], font_size, image.width)

    labels = [label(item.name, f'{item.score:.2f}') for item in items]
    places = _label_places(labels, boxes, image.size)
    for index, (left, top, *_) in places.items():
        labels[index].draw(canvas, left, top)
    if len(places) < len(labels):
        counts = Counter(item.name for item in items).most_common()
        rows = [label(name, f'({count})') for name, count in counts]
        _draw_key(canvas, rows, np.vstack([boxes, *places.values()]), image.size)
    return image
