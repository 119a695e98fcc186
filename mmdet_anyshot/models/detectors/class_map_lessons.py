"""Which boxes teach a class in one photo: those that were drawn, and those that are mined."""

from dataclasses import dataclass

import torch
from mmdet.structures import DetDataSample
from torch import Tensor

from mmdet_anyshot.models.layers.class_maps import box_map_loss
from mmdet_anyshot.models.layers.token_boxes import centrality, mine_boxes, token_box_losses

_MINED_MAP_WEIGHT = 0.5


@dataclass
class Lesson:
    """One class in one photo. Lengths are in tokens.

    Attributes:
        trust: For each box, 1 if it was drawn and its score if it was mined.
        whole: Whether the class has no object beyond ``boxes`` and ``ignored``.
    """

    label: int
    places: Tensor
    boxes: Tensor
    trust: Tensor
    ignored: Tensor
    whole: bool
    mined: bool = False

    @classmethod
    def of(
        cls, sample: DetDataSample, label: int, places: Tensor, stride: int, exhaustive: bool
    ) -> 'Lesson':
        """``exhaustive``: whoever boxed this class in a photo boxed all of it."""
        boxes, ignored = (
            part.bboxes[part.labels == label] / stride
            for part in (sample.gt_instances, sample.ignored_instances)
        )
        whole = bool(sample.tags[label] == 0) or (exhaustive and len(boxes) + len(ignored) > 0)
        return cls(label, places, boxes, boxes.new_ones(len(boxes)), ignored, whole)

    @torch.no_grad()
    def mine(self, scores: Tensor, boxes: Tensor, least_share: float) -> None:
        found, trust = mine_boxes(scores, boxes, torch.cat([self.boxes, self.ignored]), least_share)
        self.boxes, self.trust = torch.cat([self.boxes, found]), torch.cat([self.trust, trust])
        self.mined = True

    def map_loss(self, logits: Tensor) -> Tensor:
        closeness = centrality(self.places, torch.cat([self.boxes, self.ignored]))
        if not closeness.numel():
            return logits.new_zeros(())
        loss = box_map_loss(logits, closeness, whole=self.whole or self.mined)
        return loss * (_MINED_MAP_WEIGHT if self.mined else 1)

    def box_losses(self, logits: Tensor, boxes: Tensor) -> Tensor:
        empty = ~centrality(self.places, self.ignored).any(dim=1) & self.whole
        closeness = centrality(self.places, self.boxes)
        return token_box_losses(logits, boxes, self.boxes, closeness, self.trust, empty)
