"""Detections drawn on a photo, in one colour for each class."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmdet_anyshot.collection.detections import PhotoDetections

_FONT = str(Path(matplotlib.get_data_path(), 'fonts', 'ttf', 'DejaVuSans-Bold.ttf'))
# Okabe and Ito's colours, which stay apart under colour blindness; all are light enough for text.
_COLOURS = ('#E69F00', '#56B4E9', '#00C08B', '#F0E442', '#CC79A7', '#FF7F3F', '#FFFFFF')


def drawn(image: Image.Image, found: PhotoDetections, classes: Sequence[str]) -> Image.Image:
    """``image`` is the photo at any size."""
    image, unit = image.copy(), max(image.size) / 400
    canvas, font = (
        ImageDraw.Draw(image, 'RGBA'),
        ImageFont.truetype(_FONT, max(13, round(11 * unit))),
    )
    zoom = np.divide(image.size, (found.width, found.height))
    for item in reversed(found.detections):  # the best end up on top
        colour = _COLOURS[classes.index(item.name) % len(_COLOURS)]
        box, *outlines = (
            (np.reshape(xy, (-1, 2)) * zoom).ravel().tolist() for xy in (item.box, *item.outlines)
        )
        for outline in outlines:
            canvas.polygon(outline, fill=f'{colour}66')
        canvas.rectangle(box, outline=colour, width=max(2, round(1.5 * unit)))
        label: dict = dict(
            xy=(box[0], max(box[1], font.size)),
            text=f'{item.name} {item.score:.2f}',
            font=font,
            anchor='lb',
        )
        canvas.rectangle(canvas.textbbox(**label, stroke_width=2), fill=colour)
        canvas.text(**label, fill='black')
    return image
