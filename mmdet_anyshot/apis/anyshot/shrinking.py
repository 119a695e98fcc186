"""Decoding a collection's photos once, at the size that the backbone sees."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from mmcv.transforms import Compose
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.registry import init_default_scope
from PIL import Image

from mmdet_anyshot.apis.anyshot.detecting import readable_photos
from mmdet_anyshot.apis.anyshot.detector import Detector, as_loaded, pixels_needed
from mmdet_anyshot.collection.collection import Collection, LabelledPhoto
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.files import atomic_path


def detector_of_shrunk(checkpoint: Path) -> Detector:
    """Resizing again could round to another size, whose features are not cached."""
    detector = Detector(checkpoint)
    detector.pipeline = Compose(detector.description.pipeline[-1:])
    return detector


def shrink_photos(collection: Collection, cfg: Config, folder: Path) -> list[LabelledPhoto]:
    """Copies in ``folder``, with their boxes scaled and their features cached.

    Unreadable photos go into the collection's ``problems``.
    """
    init_default_scope('mmdet')
    backbone = MODELS.build(cfg.model.backbone).to(get_device())
    steps, originals = Description.of(cfg).pipeline, {p.name: p for p in collection.photos}
    resize, paths = Compose(steps[:-1]), {name: photo.path for name, photo in originals.items()}
    shrunk: dict[object, LabelledPhoto] = {}
    for name, image, size in readable_photos(
        paths, pixels_needed(steps), collection.problems, 'Reading photos'
    ):
        pixels = np.ascontiguousarray(resize(as_loaded(image))['img'][..., ::-1])
        backbone.token_maps(torch.from_numpy(pixels).permute(2, 0, 1))
        path = folder / f'{hashlib.sha256(pixels.data).hexdigest()[:32]}_{len(pixels)}.bmp'
        with atomic_path(path) as scratch:
            Image.fromarray(pixels).save(scratch, 'BMP')
        zoom = np.tile(np.divide(pixels.shape[1::-1], size), 2)
        boxes = [
            b._replace(corners=tuple((zoom * b.corners).tolist())) for b in originals[name].boxes
        ]
        photo = replace(originals[name], path=path, boxes=boxes)
        # A photo that lies in two class folders shows both classes.
        first = shrunk.setdefault(path if collection.by_folder else name, photo)
        first.tags, first.boxes = (
            np.maximum(first.tags, photo.tags),
            list(dict.fromkeys(first.boxes + boxes)),
        )
    return list(shrunk.values())
