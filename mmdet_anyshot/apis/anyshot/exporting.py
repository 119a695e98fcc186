"""``anyshot export``. Shapes: V views of a photo, the whole first; N detections."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import nms

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.outputs import checked_onnx_file
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.resampling import reduced, resized_to_tokens, size_of
from mmdet_anyshot.features.tiling import SAME_OBJECT_IOU, Tiling, trusted
from mmdet_anyshot.files import atomic_path
from mmdet_anyshot.models.class_map.detector import ClassMapDetector
from mmdet_anyshot.models.ops.base_detector import Query

_OUTLINE = """
anyshot (uint8[height, width, 3] photo)
    => (float[found, 4] boxes, float[found] scores, int64[found] labels)
<float[0, 7] no_rows = {}, bool always = {1}>
{
    image, windows, crops = Plan(photo)
    shape = Shape<end = 1>(windows)
    count = Squeeze(shape)
    rows = Loop(count, always, no_rows) <
        body = each_view (int64 view, bool going, float[?, 7] earlier)
            => (bool still_going, float[?, 7] so_far)
        {
            crop = Gather(crops, view)
            pixels = Cut(image, crop)
            own = Detect(pixels, view)
            so_far = Concat<axis = 0>(earlier, own)
            still_going = Identity(going)
        }
    >
    boxes, scores, labels = Merge(rows, windows)
}
"""


class _Plan(nn.Module):
    """The photo as finely as the model needs it, and its views (V, 4) on the photo and on that."""

    def __init__(self, description: Description) -> None:
        super().__init__()
        self.pixels = description.pixels
        self.tiling = Tiling(**description.tiling) if description.tiling else None

    def forward(self, photo: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        image, size = reduced(photo, self.pixels), size_of(photo)
        windows = torch.cat([torch.zeros_like(size), size])[None]
        if self.tiling:
            windows = torch.cat([windows, self.tiling.windows(size)])
        crops = windows * (size_of(image) / size).repeat(2)
        return image, windows, (crops + 0.5).floor()  # Pillow rounds halves up


class _Cut(nn.Module):
    def __init__(self, tokens: int, patch_size: int) -> None:
        super().__init__()
        self.tokens, self.patch_size = tokens, patch_size

    def forward(self, image: Tensor, crop: Tensor) -> Tensor:
        return resized_to_tokens(image, crop, self.tokens, self.patch_size)


class _Detect(nn.Module):
    """Rows (N, 7): a box in shares of the view, its score, its class's index, and the view."""

    def __init__(self, model: Any, labels: list[int]) -> None:
        super().__init__()
        self.encoder = model.backbone.encoder
        self.model, self.network, self.query = model, self.encoder.network, Query(labels)
        self.indices = nn.Buffer(torch.zeros(len(model.vocabulary)))
        self.indices[labels] = torch.arange(len(labels)).float()

    def forward(self, pixels: Tensor, view: Tensor) -> Tensor:
        photo = pixels.permute(2, 0, 1)
        grid = self.encoder.compute(photo).float()
        boxes, scores, labels, _ = self.model.detect(photo, grid, self.query)
        facts = torch.stack([scores, self.indices[labels], view.float().expand_as(scores)], dim=1)
        return torch.cat([boxes / size_of(pixels).float().repeat(2), facts], dim=1)


class _Merge(nn.Module):
    """Boxes on the photo, best first, with their scores and their classes' indices."""

    def __init__(self, min_score: float) -> None:
        super().__init__()
        self.min_score = min_score

    def forward(self, rows: Tensor, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        windows, scores, labels, views = windows.float(), *rows[:, 4:].unbind(dim=1)
        starts, ends = (corner.repeat(1, 2) for corner in windows[views.long()].chunk(2, dim=1))
        boxes, size = starts + rows[:, :4] * (ends - starts), windows[0, 2:].repeat(2)
        is_trusted, new_scores = trusted(boxes, scores, views.long(), windows)
        is_untiled = (windows[-1] == windows[0]).all()
        kept = ((is_trusted | is_untiled) & (scores >= self.min_score)).nonzero()[:, 0]
        # Boxes compete only with those of their class, and with none if there are no tiles.
        apart = kept.float().where(is_untiled, labels[kept])[:, None] * 2 * size
        kept = kept[nms(boxes[kept] + apart, new_scores[kept], SAME_OBJECT_IOU)]
        return boxes[kept].clamp(min=0).minimum(size), new_scores[kept], labels[kept].long()


def _tokens_of_a_photo(description: Description, patch_size: int) -> int:
    """A photo that is resized to as many patches shows its objects as the model learned them."""
    tiling = Tiling(**description.tiling or dict(share=1))
    in_a_view = (tiling.pixels / patch_size) ** 2 if tiling.pixels else description.tokens
    return round(in_a_view / tiling.share**2)


def export(model: str | Path, *, out: str | Path, overwrite: bool = False) -> Path:
    """One ONNX file from a photo of any size to its boxes, with the class names as metadata."""
    from mmdet_anyshot.apis.anyshot.onnx_graphs import exported, joined  # ONNX is slow to import

    path = checked_onnx_file(out, overwrite=overwrite)
    detector = Detector(model, device='cpu', precision='float32')
    if not isinstance(detector.model, ClassMapDetector):
        raise AnyShotError(f'{model} is not a model of the class-map recipe, which alone exports.')
    description, patch = detector.description, detector.model.stride
    photo = torch.zeros(16 * patch, 20 * patch, 3, dtype=torch.uint8), (0, 1)
    windows, rows = torch.ones(5, 4, dtype=torch.float64), torch.zeros(9, 7)
    parts = dict(
        Plan=exported(_Plan(description), photo),
        Cut=exported(_Cut(description.tokens, patch), photo, (windows[0], ())),
        Merge=exported(_Merge(detector.model.test_cfg.score_thr), (rows, [0]), (windows, [0])),
        Detect=exported(_Detect(detector.model, detector.labels), photo, (torch.tensor(0), ())),
    )
    graph, tokens = joined(_OUTLINE, parts), _tokens_of_a_photo(description, patch)
    for key, fact in dict(classes=detector.classes, tokens=tokens, patch_size=patch).items():
        graph.metadata_props.add(key=key, value=json.dumps(fact))
    with atomic_path(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
    return path
