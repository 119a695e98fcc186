"""Small drawn scenes with exact boxes and masks, for trying things without a data set."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


def _outline(corners: int, inner: float = 1.0, turn: float = 0.0) -> np.ndarray:
    angles = turn - np.pi / 2 + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = np.resize([1.0, inner], corners)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)


# Each thing's outline within the unit circle, and its usual colour.
THINGS = {
    'ball': (_outline(32), (220, 50, 40)),
    'box': (_outline(4, turn=np.pi / 4), (150, 100, 50)),
    'tree': (_outline(3), (30, 140, 60)),
    'sun': (_outline(24, inner=0.7), (250, 150, 20)),
    'egg': (_outline(32) * (0.7, 1), (245, 240, 225)),
    'star': (_outline(10, inner=0.45), (250, 225, 40)),
    'kite': (_outline(4) * (0.7, 1), (130, 60, 200)),
}


def _scene(rng: np.random.Generator, width: int, height: int) -> tuple[Image.Image, list[dict]]:
    blotches = rng.integers(70, 150, (3, 4, 1)) + rng.integers(-20, 20, (3, 4, 3))
    image = Image.fromarray(blotches.astype(np.uint8)).resize(
        (width, height), Image.Resampling.BICUBIC
    )
    objects: list[dict] = []
    placed: list[tuple[np.ndarray, float]] = []
    for _ in range(rng.integers(2, 6)):
        radius = rng.uniform(0.13, 0.27) * min(width, height)
        centre = rng.uniform(radius, np.array([width, height]) - radius)
        if any(np.linalg.norm(centre - other) < radius + reach for other, reach in placed):
            continue
        placed.append((centre, radius))
        category = int(rng.integers(len(THINGS)))
        outline, colour = list(THINGS.values())[category]
        points = (centre + radius * outline).round(1)
        fill = tuple(np.clip(colour + rng.integers(-25, 25, 3), 0, 255).tolist())
        ImageDraw.Draw(image).polygon(points.flatten().tolist(), fill, outline='black')
        corner, size = points.min(axis=0), np.ptp(points, axis=0)
        objects.append(
            {
                'category_id': category + 1,
                'bbox': [*corner.tolist(), *size.tolist()],
                'area': float(size.prod()),
                'segmentation': [points.flatten().tolist()],
                'iscrowd': 0,
            }
        )
    return image, objects


def write_scenes(
    root: Path, name: str, count: int, seed: int, size: tuple[int, int] = (256, 192)
) -> None:
    """Write ``root/name/*.png`` and, in COCO's format, ``root/name.json``."""
    rng = np.random.default_rng(seed)
    (root / name).mkdir(parents=True, exist_ok=True)
    images: list[dict] = []
    annotations: list[dict] = []
    for number in range(1, count + 1):
        image, objects = _scene(rng, *size)
        image.save(root / name / f'{number:04}.png')
        images.append(
            {'id': number, 'file_name': f'{number:04}.png', 'width': size[0], 'height': size[1]}
        )
        for item in objects:
            annotations.append({'id': len(annotations) + 1, 'image_id': number, **item})
    categories = [{'id': number, 'name': thing} for number, thing in enumerate(THINGS, start=1)]
    content = {'images': images, 'annotations': annotations, 'categories': categories}
    (root / f'{name}.json').write_text(json.dumps(content))
