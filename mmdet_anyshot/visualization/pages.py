"""Reports as single HTML files, which need no other file and no network."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

from mmdet_anyshot.files import atomic_path

THUMBNAIL = (360, 360)


def embedded(image: Image.Image) -> str:
    """The ``src`` of an ``img``."""
    image.save(encoded := io.BytesIO(), 'JPEG', quality=80)
    return f'data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}'


def write_page(path: Path, template: str, **values: object) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    with atomic_path(path) as scratch:
        page = pages.get_template(template).render(values)
        scratch.write_text(page, encoding='utf-8', errors='replace')
