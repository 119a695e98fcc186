"""ZS-YOLO's head. Shapes: B photos, K predictions a photo, G true boxes of all photos."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_overlaps
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.dense_heads.zero_shot_head import Grids, ZeroShotHead
from mmdet_anyshot.models.layers import yolo


def _on_photo(priors: Tensor, meta: dict) -> Tensor:
    height, width = meta['img_shape']
    return (priors[:, 0] < width) & (priors[:, 1] < height)


@MODELS.register_module()
class ZSYOLOHead(ZeroShotHead):
    """L_loc + L_attr + L_conf on the last feature map, each summed over a photo's predictions.

    Args:
        anchors: Widths and heights, in cells.
        stride: Pixels a cell.
        background_iou: A prediction is background if it overlaps no true box by more than this.
            The paper has 0, and Darknet 0.6.
        confidence_target: For a prediction that answers for an object: ``'one'``, as in the paper,
            or its ``'iou'``, as in Darknet.
        branches: See ``ZeroShotHead.init_branches``.
    """

    anchors: Tensor

    def __init__(
        self,
        *,
        in_channels: int,
        anchors: Sequence[Sequence[float]],
        stride: int = 32,
        background_iou: float = 0.0,
        confidence_target: str = 'one',
        location_weight: float = 1.0,
        train_cfg: ConfigDict | None = None,
        test_cfg: ConfigDict | None = None,
        **branches: Any,
    ) -> None:
        super().__init__()
        if confidence_target not in ('one', 'iou'):
            raise AnyShotError(f"confidence_target is {confidence_target!r}; use 'one' or 'iou'.")
        self.init_branches(shapes=[(in_channels, len(anchors))], kernel_size=1, **branches)
        self.register_buffer('anchors', torch.tensor(anchors, dtype=torch.float), persistent=False)
        self.stride, self.background_iou = stride, background_iou
        self.confidence_target, self.location_weight = confidence_target, location_weight
        self.train_cfg, self.test_cfg = train_cfg, test_cfg

    def forward(self, x: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Grids]:
        return super().forward(x[-1:])

    def decode(self, offsets: Tensor, grids: Grids, meta: dict) -> tuple[Tensor, Tensor]:
        priors = yolo.yolo_priors(*grids[0], self.anchors, self.stride)
        return yolo.decode(offsets, priors, self.stride), _on_photo(priors, meta)

    def loss_by_feat(
        self,
        offsets: Tensor,
        semantics: Tensor,
        logits: Tensor,
        grids: Grids,
        batch_gt_instances: list[InstanceData],
        batch_img_metas: list[dict],
        batch_gt_instances_ignore: list[InstanceData] | None = None,
    ) -> dict[str, Tensor]:
        priors = yolo.yolo_priors(*grids[0], self.anchors, self.stride)
        boxes = yolo.decode(offsets.detach(), priors, self.stride)
        padded = pad_sequence([truth.bboxes for truth in batch_gt_instances], batch_first=True)
        labels = pad_sequence([truth.labels for truth in batch_gt_instances], batch_first=True)
        real = (padded[..., 2:] > padded[..., :2]).all(dim=2)  # neither padding nor without area
        photos, truths = real.nonzero()[:, 0], padded[real]
        kept, chosen, fit = yolo.responsible(boxes, truths, photos, grids[0], self.stride)
        objects = (photos[kept], chosen)
        overlap = F.pad(bbox_overlaps(boxes, padded), (0, 1)).amax(dim=2)
        on_photo = torch.stack([_on_photo(priors, meta) for meta in batch_img_metas])
        background = on_photo & (overlap <= self.background_iou)
        background[objects] = False
        targets = fit if self.confidence_target == 'iou' else torch.ones_like(fit)
        losses = self.branch_losses(
            semantics, logits, objects, labels[real][kept], targets, background
        )
        location = yolo.location_loss(offsets[objects], priors[chosen], truths[kept], self.stride)
        losses['loss_location'] = self.location_weight * location
        return {name: loss / len(offsets) for name, loss in losses.items()}
