"""ZS-YOLO's branches on MMDetection's anchors. Shapes: B photos, K anchors over all levels."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmdet.models import AnchorHead
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_overlaps
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmdet_anyshot.models.ops.unlabelled_regions import SparingAssigner
from mmdet_anyshot.models.zsyolo.zero_shot_head import Grids, ZeroShotHead


@MODELS.register_module()
class ZSAnchorHead(ZeroShotHead, AnchorHead):
    """A head for RetinaNet or SSD, or the proposal head of UniT, with a semantic confidence.

    Anchors, matching and box coding are stock. Losses are averaged as in ``AnchorHead``.

    Args:
        in_channels: One number if all levels share the layers (RetinaNet, RPN), or one for each
            level (SSD).
        stacked_convs: Shared 3x3 layers of ``feat_channels`` in front of the branches.
        num_classes: Unused: the split gives the classes.
        branches: See ``ZeroShotHead.init_branches``.
    """

    def __init__(
        self,
        *,
        in_channels: int | Sequence[int],
        anchor_generator: dict,
        bbox_coder: dict | None = None,
        loss_bbox: dict | None = None,
        feat_channels: int = 256,
        stacked_convs: int = 0,
        kernel_size: int = 3,
        num_classes: int | None = None,
        train_cfg: ConfigDict | None = None,
        test_cfg: ConfigDict | None = None,
        **branches: Any,
    ) -> None:
        super().__init__(
            num_classes=1,
            in_channels=in_channels,
            anchor_generator=anchor_generator,
            bbox_coder=bbox_coder or dict(type='DeltaXYWHBBoxCoder'),
            loss_bbox=loss_bbox or dict(type='L1Loss'),
            train_cfg=train_cfg,
            test_cfg=test_cfg,
            init_cfg=None,
        )
        if train_cfg:
            self.assigner: SparingAssigner = SparingAssigner(self.assigner)
        widths = [in_channels, *[feat_channels] * stacked_convs]
        self.tower = nn.Sequential(
            *(ConvModule(i, feat_channels, 3, padding=1) for i in widths[:-1])
        )
        channels = [widths[-1]] if isinstance(widths[-1], int) else widths[-1]
        shapes = list(zip(channels, self.prior_generator.num_base_priors, strict=False))
        self.init_branches(shapes=shapes, kernel_size=kernel_size, **branches)
        self.num_classes = len(self.classes.split.classes)  # the stock targets' background label

    def _init_layers(self) -> None:
        """The branches take the place of the stock layers."""

    def forward(self, x: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Grids]:
        return super().forward([self.tower(level) for level in x])

    def decode(self, offsets: Tensor, grids: Grids, meta: dict) -> tuple[Tensor, Tensor]:
        (anchors,), (on_photo,) = self.get_anchors(grids, [meta], offsets.device)
        return self.bbox_coder.decode(torch.cat(anchors), offsets), torch.cat(on_photo)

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
        anchors, on_photo = self.get_anchors(grids, batch_img_metas, offsets.device)
        *by_level, count = self.get_targets(
            anchors, on_photo, batch_gt_instances, batch_img_metas, batch_gt_instances_ignore
        )
        labels, counted, box_targets, box_weights = (
            torch.cat(levels, dim=1) for levels in by_level
        )
        objects = (labels < self.num_classes).nonzero(as_tuple=True)
        negatives = (labels == self.num_classes) & (counted > 0)
        priors = torch.cat(anchors[0])  # the same for every photo
        overlaps = (bbox_overlaps(priors, truth.bboxes) for truth in batch_gt_instances)
        background = negatives & torch.stack([~ious.any(dim=1) for ious in overlaps])
        targets = torch.ones_like(logits[objects])
        losses = self.branch_losses(
            semantics, logits, objects, labels[objects], targets, negatives, background
        )
        losses['loss_bbox'] = self.loss_bbox(offsets, box_targets, box_weights, avg_factor=1)
        return {name: loss / max(count, 1) for name, loss in losses.items()}
