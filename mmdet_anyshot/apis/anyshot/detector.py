"""A saved model, loaded once and run on photos."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from mmcv.transforms import Compose
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData
from PIL import Image

from mmdet_anyshot.apis.inference import load_model
from mmdet_anyshot.classes.names import require_names
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.engine.saved_model import Description, locate
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.tiling import merged
from mmdet_anyshot.features.views import Size, View
from mmdet_anyshot.models.ops.base_detector import Query

MIN_SCORE = 0.5


def as_loaded(image: Image.Image) -> dict:
    """What ``LoadImageFromFile`` would hand on."""
    pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
    shape = pixels.shape[:2]
    return dict(img=pixels, img_shape=shape, ori_shape=shape, scale_factor=(1.0, 1.0), img_path='')


def mask_outlines(mask: torch.Tensor, view: View) -> list[list[float]]:
    shapes, _ = cv2.findContours(mask.byte().numpy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(shape, 0.7, True).ravel() + 0.5 for shape in shapes)
    seen = mask.shape[1], mask.shape[0]
    return [view.to_photo(xy, seen).round(1).tolist() for xy in corners if len(xy) > 4]


class Detector:
    """``Detector('base')('photo.jpg').detections``. Threads may share one.

    Args:
        model: ``'base'``, a saved model, a training work directory, or a checkpoint in one.
        min_score: Detections below it are left out.
        masks: Whether detections get ``outlines``.
        device: ``'cpu'``, ``'cuda'`` or ``'cuda:1'``. By default an NVIDIA GPU, if there is one.
    """

    def __init__(
        self,
        model: str | Path,
        min_score: float = MIN_SCORE,
        masks: bool = False,
        device: str | None = None,
    ) -> None:
        if not 0 <= min_score <= 1:
            raise AnyShotError(f'--min-score is {min_score}; it must be from 0 to 1.')
        folder, weights = locate(model)
        self.description, self.min_score, self.masks = Description.read(folder), min_score, masks
        settings = dict(model=self.description.for_prediction())
        self.model = load_model(
            Config(settings, filename=str(folder), cfg_text=' '), weights, device
        )
        if any(
            n.endswith('stored_vectors') and not v.numel() for n, v in self.model.named_buffers()
        ):
            raise AnyShotError(f'{weights} lacks its class vectors. Train it for a step or more.')
        if masks and not self.model.with_mask:
            raise AnyShotError(f'{model} has no mask head. Fit it from the shipped base for masks.')
        self.known = list(self.model.vocabulary)
        self.classes = list(self.description.reported or self.known)
        self.labels = [found[0] for found in require_names(self.classes, self.known, str(model))]
        self.pipeline, self.pixels = Compose(self.description.pipeline), self.description.pixels

    @torch.no_grad()
    def find(self, packed: dict, view: View, only: Sequence[str] | None) -> InstanceData:
        """What the model finds in a view that has been through a pipeline, in the photo's frame."""
        labels = [label for label in self.labels if only is None or self.known[label] in only]
        batch = self.model.data_preprocessor(pseudo_collate([packed]))
        (sample,) = batch['data_samples']
        query = Query(labels, self.min_score, self.masks, tagged=only is not None)
        found = self.model.find(batch['inputs'], sample, query).cpu()
        found = found[torch.isin(found.labels, torch.tensor(labels))]
        found.bboxes = torch.from_numpy(view.to_photo(found.bboxes.numpy(), sample.ori_shape[::-1]))
        found.outlines = [
            mask_outlines(found.masks[i], view) if self.masks else [] for i in range(len(found))
        ]
        found.pop('masks', None)
        return found

    def results(self, found: InstanceData, name: str, size: Size, tagged: bool) -> PhotoDetections:
        """Those from ``min_score`` up and, if the photo is ``tagged``, each class's best."""
        detections, seen = [], set()
        for index in found.scores.argsort(descending=True, stable=True).tolist():
            label, score = self.known[found.labels[index]], float(found.scores[index])
            if score >= self.min_score or (tagged and label not in seen):
                box = found.bboxes[index].numpy().clip(0, size * 2).round(2).tolist()
                detections.append(
                    Detection(label, round(score, 4), tuple(box), found.outlines[index])
                )
            seen.add(label)
        return PhotoDetections(name, *size, detections)

    def on_image(
        self,
        image: Image.Image,
        name: str = '',
        size: Size | None = None,
        only: Sequence[str] | None = None,
    ) -> PhotoDetections:
        """Detections in an RGB image that is a photo of ``size``, perhaps resized.

        ``only`` names the classes that the photo is known to show: each gets at least its best box.
        """
        views = self.description.views(size := size or image.size)
        found = [self.find(self.pipeline(as_loaded(view.cut(image))), view, only) for view in views]
        return self.results(merged(views, found), name, size, tagged=only is not None)

    def __call__(self, photo: str | Path, only: Sequence[str] | None = None) -> PhotoDetections:
        image, size = read_photo(photo, self.pixels)
        return self.on_image(image, Path(photo).name, size, only)
