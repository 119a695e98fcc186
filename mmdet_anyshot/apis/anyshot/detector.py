"""A saved model, loaded once and run on photos."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from mmcv.transforms import Compose
from mmdet.structures import DetDataSample
from mmengine.config import Config
from mmengine.structures import InstanceData
from PIL import Image

from mmdet_anyshot.apis.inference import load_model, predict
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.engine.saved_model import Description, locate
from mmdet_anyshot.errors import AnyShotError

MIN_SCORE = 0.5
_PIXELS_FOR_OTHER_BACKBONES = 1333 * 800


def pixels_needed(pipeline: Sequence[dict]) -> int:
    """How finely a photo must be decoded for this pipeline."""
    sizes = (s['tokens'] * s.get('patch_size', 14) ** 2 for s in pipeline if 'tokens' in s)
    return next(sizes, _PIXELS_FOR_OTHER_BACKBONES)


def as_loaded(image: Image.Image) -> dict:
    """What ``LoadImageFromFile`` would hand on."""
    pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
    shape = pixels.shape[:2]
    return dict(img=pixels, img_shape=shape, ori_shape=shape, scale_factor=(1.0, 1.0), img_path='')


def _outlines(mask: torch.Tensor, zoom: np.ndarray) -> list[list[float]]:
    shapes, _ = cv2.findContours(mask.byte().numpy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(shape, 0.7, True)[:, 0] + 0.5 for shape in shapes)
    return [(points * zoom).round(1).ravel().tolist() for points in corners if len(points) > 2]


class Detector:
    """``Detector('base')('photo.jpg').detections``.

    Args:
        model: ``'base'``, a saved model, a training work directory, or a checkpoint in one.
        min_score: Detections below it are left out.
        masks: Whether detections get ``outlines``.
    """

    def __init__(
        self, model: str | Path, min_score: float = MIN_SCORE, masks: bool = False
    ) -> None:
        if not 0 <= min_score <= 1:
            raise AnyShotError(f'The least score is {min_score}; it must be from 0 to 1.')
        folder, weights = locate(model)
        self.description, self.min_score, self.masks = Description.read(folder), min_score, masks
        cfg = Config(dict(model=self.description.model), filename=str(folder), cfg_text=' ')
        if cfg.model.backbone.type == 'FrozenDINOv2':
            # What `fit` has seen is reused, but detecting never fills the disk.
            cfg.model.backbone.cache = dict(type='FeatureCache', read_only=True)
        self.model = load_model(cfg, weights)
        if any(
            n.endswith('stored_vectors') and not v.numel() for n, v in self.model.named_buffers()
        ):
            raise AnyShotError(f'{weights} lacks its class vectors. Train it for a step or more.')
        self.known = list(self.model.split.classes)
        if cfg.model.type == 'ZeroShotDetector':
            self.known = self.model.names if cfg.model.get('names') else ['object']
        self.classes = list(self.description.reported or self.known)
        self._labels = [found[0] for found in require_names(self.classes, self.known, str(model))]
        self.has_class_maps = cfg.model.type == 'ClassMapDetector'
        if self.has_class_maps:
            self.model.test_cfg.update(labels=self._labels, masks=masks)
        if masks and not (getattr(self.model, 'mask_head', None) or self.model.with_mask):
            raise AnyShotError(f'{model} has no mask head. Fit it from the shipped base for masks.')
        self.pipeline = Compose(self.description.pipeline)
        self.pixels = pixels_needed(self.description.pipeline)

    def sample(self, image: Image.Image, only: Sequence[str] | None = None) -> DetDataSample:
        """The model's own prediction for an RGB image."""
        packed = self.pipeline(as_loaded(image))
        if only is not None:
            packed['data_samples'].wanted = torch.tensor([name in only for name in self.known])
        if self.has_class_maps:
            # Low scores would only cost masks; but a tagged class keeps its best box.
            self.model.test_cfg.score_thr = max(0.001, self.min_score) if only is None else 0
        return predict(self.model, packed)

    def _name(self, found: InstanceData, index: int) -> str:
        if len(self.known) == 1:
            return self.known[0]
        return (
            found.label_names[index] if 'label_names' in found else self.known[found.labels[index]]
        )

    def on_image(
        self,
        image: Image.Image,
        name: str = '',
        size: tuple[int, int] | None = None,
        only: Sequence[str] | None = None,
    ) -> PhotoDetections:
        """Detections in an RGB image that is a photo of ``size``, perhaps shrunk.

        ``only`` names the classes that the photo is known to show: each gets at least its best box.
        """
        found = self.sample(image, only).pred_instances
        return self.detections(found, name, image.size, size or image.size, only)

    def detections(
        self,
        found: InstanceData,
        name: str,
        seen_size: tuple[int, int],
        size: tuple[int, int],
        only: Sequence[str] | None,
    ) -> PhotoDetections:
        zoom, detections, seen = np.divide(size, seen_size), [], set()
        for index in found.scores.argsort(descending=True, stable=True).tolist():
            label, score = self._name(found, index), float(found.scores[index])
            if only is None or label in only:
                if score >= self.min_score or (only is not None and label not in seen):
                    corners = (found.bboxes[index].numpy().reshape(2, 2) * zoom).clip(0, size)
                    outlines = _outlines(found.masks[index], zoom) if self.masks else []
                    box = tuple(corners.round(2).ravel().tolist())
                    detections.append(Detection(label, round(score, 4), box, outlines))
                seen.add(label)
        return PhotoDetections(name, *size, detections)

    def __call__(self, photo: str | Path, only: Sequence[str] | None = None) -> PhotoDetections:
        image, size = read_photo(photo, self.pixels)
        return self.on_image(image, Path(photo).name, size, only)
