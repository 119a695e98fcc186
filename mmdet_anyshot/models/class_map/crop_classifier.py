"""Telling apart classes that differ in a detail, from each object's crop, encoded afresh.

A photo's tokens say "playing card" all over the card. In a crop of its own, a few show the rank.

Shapes: N detections of one photo, M objects among them, K classes, T tokens of D channels, A heads.
"""

import random
from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou, nms, roi_align

from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.models.class_map import settings
from mmdet_anyshot.models.ops.precision import in_float32

RETIRED = -1
type Detections = tuple[Tensor, Tensor, Tensor]  # boxes, scores and labels


@MODELS.register_module()
class CropClassifier(nn.Module):
    """A linear classifier of the tokens that a few attention heads pick.

    Args:
        labels: Its classes. One that has learned anew since is ``RETIRED``, and is left alone.
        side: Of a crop, in pixels.
    """

    def __init__(
        self, *, labels: Sequence[int], in_channels: int, side: int = 168, heads: int = 4
    ) -> None:
        super().__init__()
        self.labels, self.side = nn.Buffer(torch.tensor(labels), persistent=False), side
        # What all the crops share would drown the detail.
        self.norm = nn.BatchNorm1d(in_channels, affine=False)
        self.attention = nn.Linear(in_channels, heads)
        self.predictor = nn.Sequential(nn.Dropout(0.2), nn.Linear(heads * in_channels, len(labels)))

    def crops(self, photo: Tensor, boxes: Tensor) -> Tensor:
        """uint8 (M, 3, side, side)."""
        rois = F.pad(boxes, (1, 0))
        pixels = roi_align(photo[None].float(), rois, self.side, sampling_ratio=2, aligned=True)
        return pixels.round().byte()

    @in_float32
    def forward(self, tokens: Tensor) -> Tensor:
        """(M, T, D) -> logits (M, K)."""
        tokens = self.norm(tokens.flatten(0, 1)).unflatten(0, tokens.shape[:2])
        return self.predictor((self.attention(tokens).softmax(dim=1).mT @ tokens).flatten(1))

    def _logits(self, encoder: Encoder, crops: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            tokens = encoder.compute(crops)
        else:
            tokens = torch.stack([encoder(crop).to(crops.device).float() for crop in crops])
        return self(tokens.float().flatten(3).flatten(1, 2))

    def loss(
        self, encoder: Encoder, photos: Sequence[Tensor], truths: Sequence[InstanceData]
    ) -> dict[str, Tensor]:
        """Crops take quarter turns alone, so that the store soon holds them all."""
        crops, labels = [], []
        for photo, truth in zip(photos, truths, strict=True):
            chosen = truth[torch.randperm(len(truth))[: settings.CLASSIFIED_PER_PHOTO].tolist()]
            for crop in self.crops(photo, chosen.bboxes):
                crops.append(crop.rot90(random.randrange(4), (1, 2)))
            labels.append(chosen.labels)
        targets = (torch.cat(labels)[:, None] == self.labels).float()
        return dict(loss_cls=F.cross_entropy(self._logits(encoder, torch.stack(crops)), targets))

    def rename(
        self,
        encoder: Encoder,
        photo: Tensor,
        found: Detections,
        min_score: float,
        allowed: Sequence[int] | None,
    ) -> Detections:
        """Each object's best score, shared anew among the classes, or among those ``allowed``."""
        boxes, scores, labels = found
        own, column_of = (scores[:, None] * (labels[:, None] == self.labels)).max(dim=1)
        chosen = own >= max(min_score, settings.MIN_CLASSIFIED_SCORE)
        if torch.compiler.is_exporting():  # a graph needs at least one
            chosen = chosen | (own == own.amax(dim=0))
        elif not chosen.any():
            return found
        (chosen,) = chosen.nonzero().unbind(dim=1)
        objects = boxes[chosen[nms(boxes[chosen], own[chosen], settings.REVISED_NMS_IOU)]]
        torch._check(objects.shape[0] > 0)
        same = box_iou(objects, boxes) > settings.REVISED_NMS_IOU
        votes = own.new_zeros(objects.shape[0], len(self.labels))
        votes = votes.scatter_reduce(1, column_of.expand_as(same), same * own, 'amax')
        best = votes.amax(dim=1, keepdim=True)
        # The first stage's view counts too: only it can tell a 6 from a 9, as crops are turned.
        # A retired class has no vote, which is no evidence against it.
        support = (votes / best.clamp(min=1e-6)).masked_fill(self.labels == RETIRED, 1)
        prior = (support + settings.MIN_PRIOR).log()
        if allowed is not None:
            prior[:, ~torch.isin(self.labels, labels.new_tensor(allowed))] = -torch.inf
        shares = (self._logits(encoder, self.crops(photo, objects)) + prior).softmax(dim=1)
        worthy = ((shares > settings.MIN_SHARE) | (votes > 0)) & (self.labels != RETIRED)
        rows, columns = worthy.nonzero().unbind(dim=1)
        others = (~same.any(dim=0) | (own == 0)).nonzero()[:, 0]
        return (
            torch.cat([boxes[others], objects[rows]]),
            torch.cat([scores[others], (best * shares)[rows, columns]]),
            torch.cat([labels[others], self.labels[columns]]),
        )
