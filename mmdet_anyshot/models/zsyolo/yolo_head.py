"""ZS-YOLO's head. Shapes: B photos, K predictions a photo, G true boxes a photo."""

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
from mmdet_anyshot.models.ops.photo_frame import on_photo
from mmdet_anyshot.models.ops.unlabelled_regions import unlabelled
from mmdet_anyshot.models.zsyolo import yolo
from mmdet_anyshot.models.zsyolo.zero_shot_head import Grids, ZeroShotHead


@MODELS.register_module()
class ZSYOLOHead(ZeroShotHead):
    """L_loc + L_attr + L_conf on the last feature map, each summed over a photo's predictions.

    Args:
        anchors: Widths and heights, in cells.
        stride: Pixels a cell.
        span: The width, in cells, of the square that a box's centre can lie in. With more than
            the paper's 1, several cells answer for a large object, which learns in far fewer steps.
        background_iou: A prediction is background if it overlaps no true box by more than this.
            The paper has 0.
        no_prototype_iou: Background learns to match no prototype only up to this overlap. A poor
            box of an object has the features of the good box beside it.
        neg_iou_thr: Up to this overlap, a prediction that answers for no object learns a confidence
            of 0, as in Darknet. With 0, nothing lowers the confidence of a poor box of an object.
        confidence_target: ``'one'`` for predictions that answer for an object, as in the paper; or
            its ``'iou'`` for every prediction that is not background, whatever ``neg_iou_thr``.
        loss_bbox: A stock IoU loss, in place of the paper's squared errors.
        branches: See ``ZeroShotHead.init_branches``.
    """

    anchors: Tensor

    def __init__(
        self,
        *,
        in_channels: int,
        anchors: Sequence[Sequence[float]],
        stride: int = 32,
        span: float = 1.0,
        background_iou: float = 0.0,
        no_prototype_iou: float = 1.0,
        neg_iou_thr: float = 0.6,
        confidence_target: str = 'one',
        loss_bbox: dict | None = None,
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
        self.stride, self.background_iou, self.neg_iou_thr = stride, background_iou, neg_iou_thr
        self.confidence_target, self.location_weight = confidence_target, location_weight
        self.span, self.no_prototype_iou = span * stride, no_prototype_iou
        self.loss_bbox = MODELS.build(loss_bbox) if loss_bbox else None
        self.train_cfg, self.test_cfg = train_cfg, test_cfg

    def forward(self, x: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Grids]:
        return super().forward(x[-1:])

    def decode(self, offsets: Tensor, grids: Grids, meta: dict) -> tuple[Tensor, Tensor]:
        priors = yolo.yolo_priors(*grids[0], self.anchors, self.stride)
        return yolo.decode(offsets, priors, self.span), on_photo(priors, meta)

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
        boxes = yolo.decode(offsets, priors, self.span)
        truths = pad_sequence([truth.bboxes for truth in batch_gt_instances], batch_first=True)
        labels = pad_sequence([truth.labels for truth in batch_gt_instances], batch_first=True)
        overlaps = bbox_overlaps(boxes.detach(), truths)
        owners = yolo.responsible(
            overlaps, truths, priors[:: len(self.anchors), :2], self.stride, self.span
        )
        objects = (owners >= 0).nonzero(as_tuple=True)
        owned = (objects[0], owners[objects])
        real = torch.stack([on_photo(priors, meta) for meta in batch_img_metas])
        ignored = batch_gt_instances_ignore or [None] * len(boxes)
        spared = torch.stack(
            list(map(unlabelled, boxes.detach(), batch_gt_instances, ignored, strict=True))
        )
        others, best = real & ~spared & (owners < 0), F.pad(overlaps, (0, 1)).amax(dim=2)
        background = others & (best <= self.background_iou)
        targets, negatives = best[objects], background
        if self.confidence_target == 'one':
            targets = torch.ones_like(targets)
            negatives = background | (others & (best <= self.neg_iou_thr))
        nothing = background & (best <= self.no_prototype_iou)
        losses = self.branch_losses(
            semantics, logits, objects, labels[owned], targets, negatives, nothing
        )
        if self.confidence_target == 'iou':
            rest = others & ~background
            losses['loss_confidence'] += self.background_weight * self.loss_confidence(
                logits[rest], best[rest]
            )
        if self.loss_bbox:
            errors = self.loss_bbox(boxes[objects], truths[owned], reduction_override='none')
        else:
            errors = yolo.location_errors(boxes[objects], truths[owned], self.stride)
        # An object that many predictions answer for must not drown a small one.
        shares = torch.zeros_like(labels).index_put(
            owned, torch.ones_like(owned[0]), accumulate=True
        )[owned]
        losses['loss_location'] = self.location_weight * (errors / shares.sqrt()).sum()
        return {name: loss / len(offsets) for name, loss in losses.items()}
