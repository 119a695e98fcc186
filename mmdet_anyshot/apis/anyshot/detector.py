"""A saved model, loaded once and run on photos."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args, overload

import cv2
import numpy as np
import torch
from mmcv.transforms import Compose
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData
from PIL import Image

from mmdet_anyshot.apis.anyshot.parallel import in_order, readable
from mmdet_anyshot.apis.anyshot.photo_inputs import Photo, decoded, held, is_one_photo, name_of
from mmdet_anyshot.apis.anyshot.result import Result
from mmdet_anyshot.apis.inference import load_model
from mmdet_anyshot.classes.names import quoted, require_names
from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.drawings import find_originals
from mmdet_anyshot.collection.photos import UnreadablePhoto
from mmdet_anyshot.collection.records import file_digest
from mmdet_anyshot.collection.videos import Video, is_video
from mmdet_anyshot.compat.device import chosen_device
from mmdet_anyshot.engine.saved_model import DESCRIPTION, Description, locate
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.tiling import merged
from mmdet_anyshot.features.views import Size, View
from mmdet_anyshot.models.ops.base_detector import Query

MIN_SCORE = 0.5
Precision = Literal['auto', 'float32']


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


def _for_all_threads(device: str | None) -> str:
    """Each thread has its own idea of which GPU ``'cuda'`` is."""
    device = chosen_device(device)
    return f'cuda:{torch.cuda.current_device()}' if device == 'cuda' else device


class Detector:
    """``Detector('base')('photo.jpg').detections``. Threads may share one.

    Args:
        model: ``'base'``, a saved model, a training work directory, or a checkpoint in one.
        min_score: Detections below it are left out.
        masks: Whether detections get ``outlines``.
        device: ``'cpu'``, ``'cuda'`` or ``'cuda:1'``. By default an NVIDIA GPU, if there is one.
        precision: ``'float32'`` for exact arithmetic in a frozen backbone, in place of the fastest.
    """

    def __init__(
        self,
        model: str | Path,
        min_score: float = MIN_SCORE,
        masks: bool = False,
        device: str | None = None,
        precision: Precision = 'auto',
    ) -> None:
        if not 0 <= min_score <= 1:
            raise AnyShotError(f'--min-score is {min_score}; it must be from 0 to 1.')
        if precision not in get_args(Precision):
            raise AnyShotError(f'--precision is one of {quoted(get_args(Precision))}.')
        folder, weights = locate(model)
        self._files = folder / DESCRIPTION, weights
        self.description, self.min_score, self.masks = Description.read(folder), min_score, masks
        settings = dict(model=self.description.for_prediction())
        backbone = settings['model'].get('backbone', {})
        if precision != 'auto' and backbone.get('type') == 'FrozenDINOv2':
            backbone['precision'] = precision
        self.model = load_model(
            Config(settings, filename=str(folder), cfg_text=' '), weights, _for_all_threads(device)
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

    @cached_property
    def digest(self) -> str:
        """Tells one model from another."""
        return ''.join(map(file_digest, self._files))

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

    def _on_photo(self, name: str, photo: Photo, only: Sequence[str] | None = None) -> Result:
        image, size = decoded(photo, self.pixels)
        return Result.of(self.on_image(image, name, size, only), self.classes, self.masks, photo)

    @overload
    def __call__(self, photos: Photo, only: Sequence[str] | None = None) -> Result: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(
        self, photos: Iterable[Photo], only: Sequence[str] | None = None
    ) -> list[Result]: ...

    def __call__(self, photos: Any, only: Sequence[str] | None = None) -> Result | list[Result]:
        """The result for one photo, or a list of them for several or for a batch."""
        if is_one_photo(photos):
            return self._on_photo(name_of(photos), held(photos), only)
        named = [(name_of(photo), held(photo)) for photo in photos]
        return list(in_order(lambda pair: self._on_photo(*pair, only), named, len(named)))

    def stream(
        self,
        source: str | Path | Iterable[Photo],
        every: int = 1,
        problems: dict[str, str] | None = None,
    ) -> Iterator[Result]:
        """Results in order for every ``every``-th photo of a folder, a video or an iterable.

        What cannot be read is noted in ``problems`` if that is given, and otherwise raises.
        """
        if every < 1:
            raise AnyShotError(f'every is {every}; it must be 1 or more.')
        path = Path(source).expanduser() if isinstance(source, str | Path) else None
        video = Video(path, every) if path and is_video(path) else None
        named: Iterable[tuple[str, Photo]]
        if video:
            named = video
        elif path:
            named = list(find_originals(path).items())[::every]
        else:
            photos: Any = [source] if is_one_photo(source) else source
            named = (
                (name_of(photo) or str(number), held(photo))
                for number, photo in enumerate(photos)
                if number % every == 0
            )
        count = len(named) if isinstance(named, Sized) else None
        yield from readable(self._on_photo, named, problems, count)
        if video and (problem := video.problem()):
            if problems is None:
                raise UnreadablePhoto(problem)
            problems[video.path.name] = problem
