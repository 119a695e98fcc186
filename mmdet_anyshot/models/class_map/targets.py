"""What one class should learn from one photo: its drawn boxes, and mined pseudo-labels."""

from dataclasses import dataclass, replace

import torch
from mmdet.structures import DetDataSample
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_area, clip_boxes_to_image

from mmdet_anyshot.models.class_map import settings
from mmdet_anyshot.models.class_map.map_losses import box_map_loss
from mmdet_anyshot.models.class_map.token_boxes import mine_boxes, token_box_losses
from mmdet_anyshot.models.class_map.token_resize import TokenResize
from mmdet_anyshot.models.ops.token_geometry import centrality


@dataclass
class ClassTargets:
    """One class in one photo. Lengths are in tokens.

    Attributes:
        weights: For each box, 1 if it was drawn and its score if it was mined.
        exhaustive: Whether the class has no object beyond ``boxes`` and ``ignored``.
        spared: The tokens that may be of unboxed objects, (T,) of bool.
    """

    label: int
    centres: Tensor
    boxes: Tensor
    weights: Tensor
    ignored: Tensor
    exhaustive: bool
    mined: bool = False
    spared: Tensor | None = None

    @classmethod
    def of(
        cls, sample: DetDataSample, label: int, centres: Tensor, stride: int, boxed_fully: bool
    ) -> ClassTargets:
        """``boxed_fully``: whoever boxed this class in a photo boxed all of it."""
        boxes, ignored = (
            part.bboxes[part.labels == label] / stride
            for part in (sample.gt_instances, sample.ignored_instances)
        )
        exhaustive = bool(sample.tags[label] == 0) or (
            boxed_fully and len(boxes) + len(ignored) > 0
        )
        return cls(label, centres, boxes, boxes.new_ones(len(boxes)), ignored, exhaustive)

    @torch.no_grad()
    def mine(self, scores: Tensor, boxes: Tensor, min_share: float) -> None:
        found, scores = mine_boxes(scores, boxes, torch.cat([self.boxes, self.ignored]), min_share)
        self.boxes, self.weights = torch.cat([self.boxes, found]), torch.cat([self.weights, scores])
        self.mined = True

    def spare_lookalikes(self, tokens: Tensor, min_cosine: float) -> None:
        """``tokens`` (T, D) are compared less their mean, which says only what the scene is."""
        units = F.normalize(tokens - tokens.mean(dim=0), dim=1)
        typical = F.normalize(centrality(self.centres, self.boxes).T @ units, dim=1)
        self.spared = (units @ typical.T > min_cosine).any(dim=1)

    def resized(self, resize: TokenResize, centres: Tensor) -> ClassTargets:
        spared = None if self.spared is None else resize.maps(self.spared[None].float())[0] > 0
        boxes = resize.boxes(self.boxes)
        clipped = clip_boxes_to_image(boxes, resize.size)
        visible = box_area(clipped) >= settings.MIN_VISIBLE * box_area(boxes)
        return replace(
            self,
            centres=centres,
            boxes=clipped[visible],
            weights=self.weights[visible],
            ignored=torch.cat([resize.boxes(self.ignored), boxes[~visible]]),
            spared=spared,
        )

    def map_loss(self, logits: Tensor, ignored_are_objects: bool = True) -> Tensor:
        closeness = centrality(self.centres, torch.cat([self.boxes, self.ignored]))
        spared = self.spared
        if not ignored_are_objects:
            closeness, unsure = closeness.split([len(self.boxes), len(self.ignored)], dim=1)
            spared = unsure.any(dim=1) if spared is None else spared | unsure.any(dim=1)
        if not closeness.numel():
            return logits.new_zeros(())
        if spared is not None:
            counted = closeness.any(dim=1) | ~spared
            logits, closeness = logits[counted], closeness[counted]
        # Mined boxes are never exhaustive: the map would shrink onto them, from a ship to its hull.
        loss = box_map_loss(logits, closeness, exhaustive=self.exhaustive)
        return loss * (settings.PSEUDO_LABEL_MAP_WEIGHT if self.mined else 1)

    def box_losses(self, logits: Tensor, boxes: Tensor, class_map: Tensor) -> Tensor:
        # Beside a few drawn boxes, what is low on the map is most likely background.
        is_known = self.exhaustive | ((class_map < 0) & (not self.mined))
        if self.spared is not None:
            is_known = is_known & ~self.spared
        empty = ~centrality(self.centres, self.ignored).any(dim=1) & is_known
        closeness = centrality(self.centres, self.boxes)
        return token_box_losses(logits, boxes, self.boxes, closeness, self.weights, empty)
