"""Detections drawn on a photo, in one colour for each class."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import torch
from PIL import Image, ImageDraw
from torchvision.transforms.functional import pil_to_tensor, to_pil_image
from torchvision.utils import draw_bounding_boxes

from mmdet_anyshot.datasets.user.detection_files import PhotoDetections

_FONT = str(Path(matplotlib.get_data_path(), 'fonts', 'ttf', 'DejaVuSans-Bold.ttf'))
# Okabe and Ito's colours, which stay apart under colour blindness; all are light enough for text.
_COLOURS = ('#E69F00', '#56B4E9', '#00C08B', '#F0E442', '#CC79A7', '#FF7F3F', '#FFFFFF')


def drawn(image: Image.Image, found: PhotoDetections, classes: Sequence[str]) -> Image.Image:
    """``image`` is the photo at any size."""
    if not found.detections:
        return image
    image, detections = image.copy(), found.detections[::-1]  # the best end up on top
    zoom = torch.tensor([image.width / found.width, image.height / found.height])
    colours = [_COLOURS[classes.index(item.name) % len(_COLOURS)] for item in detections]
    canvas = ImageDraw.Draw(image, 'RGBA')
    for item, colour in zip(detections, colours, strict=True):
        for outline in item.outlines:
            points = torch.tensor(outline).view(-1, 2) * zoom
            canvas.polygon(points.flatten().tolist(), fill=f'{colour}66')
    unit = max(image.size) / 400
    boxes = draw_bounding_boxes(
        pil_to_tensor(image),
        torch.tensor([item.box for item in detections]) * zoom.repeat(2),
        [f'{item.name} {item.score:.2f}' for item in detections],
        colours,
        width=max(2, round(1.5 * unit)),
        font=_FONT,
        font_size=max(11, round(10 * unit)),
    )
    return to_pil_image(boxes)
