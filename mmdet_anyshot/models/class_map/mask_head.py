"""Masks in the boxes of the class-map recipe, by UniT's mask transfer.

Shapes: N boxes of one photo, H x W tokens, D channels, C classes of which B are base, S x S bins.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from mmdet.structures.mask import mask_target
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.ops.box_pooling import bin_weights, pool_own

_JITTER = 0.08  # of a box's size: at test time the boxes are not exact


@MODELS.register_module()
class MapMaskHead(nn.Module):
    """A ``SimilarityTransferMaskHead`` on a ``TokenMaskExtractor``'s cues and the class's map."""

    def __init__(
        self, *, extractor: dict, head: dict, num_classes: int, base_labels: Sequence[int]
    ) -> None:
        super().__init__()
        self.extractor = MODELS.build(extractor)
        self.head = MODELS.build(dict(head, num_classes=num_classes, base_labels=base_labels))

    def forward(self, tokens: Tensor, maps: Tensor, found: InstanceData) -> Tensor:
        """(H, W, D) and (C, H, W) -> logits (N, 1, S, S), for boxes with ``borrowed`` (N, B)."""
        boxes = found.bboxes / self.extractor.stride
        rows, columns = bin_weights(boxes, self.extractor.output_size, *tokens.shape[:2])
        own = pool_own(maps[found.labels, None].clamp(-8, 8) / 4, rows, columns)
        ranked = F.layer_norm(own, own.shape[2:], eps=1e-3)
        features = torch.cat([self.extractor.extract(tokens, boxes), own, ranked], dim=1)
        return self.head(features, found.labels, found.borrowed)

    def loss(self, tokens: Tensor, maps: Tensor, truth: InstanceData) -> Tensor:
        """``truth`` holds base classes only."""
        sizes = (truth.bboxes[:, 2:] - truth.bboxes[:, :2]).repeat(1, 2)
        boxes = truth.bboxes + _JITTER * sizes * (2 * torch.rand_like(sizes) - 1)
        own = truth.labels[:, None] == truth.labels.new_tensor(self.head.base_labels)
        logits = self(
            tokens, maps, InstanceData(bboxes=boxes, labels=truth.labels, borrowed=own.float())
        )
        each = torch.arange(len(boxes), device=boxes.device)
        targets = mask_target(
            [boxes], [each], [truth.masks], ConfigDict(mask_size=logits.shape[-1])
        )
        return F.binary_cross_entropy_with_logits(logits[:, 0], targets)

    def predict(
        self, tokens: Tensor, maps: Tensor, found: InstanceData, meta: dict, rescale: bool
    ) -> InstanceData:
        """``found`` with ``masks``; with ``rescale``, all in the photo's own size."""
        cfg = ConfigDict(mask_thr_binary=0.5)
        logits = self(tokens, maps, found) if len(found) else found.bboxes
        return self.head.predict_by_feat([logits], [found], [meta], cfg, rescale)[0]
