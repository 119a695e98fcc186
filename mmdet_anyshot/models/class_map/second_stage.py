"""A second look at each detection: a tighter box, a better score and, if asked for, a mask.

Shapes: N boxes of one photo, in its pixels.
"""

from collections.abc import Sequence

import torch
from mmdet.models.losses.gfocal_loss import distribution_focal_loss
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_flip, bbox_overlaps
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import clip_boxes_to_image

from mmdet_anyshot.models.class_map import settings
from mmdet_anyshot.models.class_map.crop_head import (
    CONTEXT,
    CROP_PIXELS,
    CropHead,
    Crops,
    expected_sides,
)
from mmdet_anyshot.models.class_map.token_boxes import class_nms
from mmdet_anyshot.models.class_map.tuned_heads import TunedHeads
from mmdet_anyshot.models.ops.box_pooling import zoomed

_CROPS_AT_ONCE = 64  # bounds the memory of a crowd


def _origin_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Of each box's crop, both repeated to (N, 4)."""
    windows = zoomed(boxes, CONTEXT)
    return windows[:, :2].repeat(1, 2), (windows[:, 2:] - windows[:, :2]).repeat(1, 2)


def rough_boxes(truth: Tensor, size: Sequence[int]) -> Tensor:
    """True boxes as a first stage would miss them: by a share of their size, and of a patch."""
    sides = (truth[:, 2:] - truth[:, :2]).repeat(1, 2)
    spread = torch.empty_like(sides[:, :1]).uniform_(*settings.JITTER)
    errors = spread * (sides + settings.JITTER_PIXELS) * torch.randn_like(sides)
    return clip_boxes_to_image(truth + errors.clamp(-0.4 * sides, 0.4 * sides), tuple(size))


def _recoloured(pixels: Tensor) -> Tensor:
    """Edges stay where they are under any mixing of colours."""
    mixing = torch.eye(3).to(pixels) + 0.3 * torch.randn(len(pixels), 3, 3).to(pixels)
    return torch.einsum('nij,njhw->nihw', mixing, pixels)


@MODELS.register_module()
class CropStage(nn.Module):
    """A shared ``CropHead`` and its fine-tuned copies.

    A class takes its masks from its own copy only if it learned from outlines.
    """

    outlined: Tensor

    def __init__(self, *, head: dict, num_classes: int, in_channels: int, num_layers: int) -> None:
        super().__init__()
        shared = MODELS.build(dict(head, in_channels=in_channels, num_layers=num_layers))
        self.heads = TunedHeads(shared, num_classes)
        self.register_buffer('outlined', torch.zeros(num_classes, dtype=torch.bool))

    def start_tuning(self, labels: Sequence[int], outlined: Sequence[int]) -> None:
        self.heads.start_tuning(labels)
        self.outlined[list(labels)] = False
        self.outlined[list(outlined)] = True

    def loss(
        self,
        head: CropHead,
        photos: Sequence[Tensor],
        grids: Sequence[Tensor],
        truths: Sequence[InstanceData],
    ) -> dict[str, Tensor]:
        """Of ``head`` on a batch. An object whose mask is empty teaches only its box."""
        examples = [
            self._examples(head, *one) for one in zip(photos, grids, truths, strict=True) if one[2]
        ]
        if not examples:
            return dict(loss_sides=self.outlined.new_zeros((), dtype=torch.float))
        pixels, content, affinity, targets, masks = map(torch.cat, zip(*examples, strict=True))
        # Without content at times, so that it also learns what holds for things it has never seen.
        content = content * (torch.rand_like(content[:, :1, :1, :1]) > settings.CONTENT_DROPOUT)
        crops = Crops(_recoloured(pixels), content, affinity)
        sides, quality, features = head(crops)
        bins = (targets * sides.shape[2] - 0.5).clamp(0, sides.shape[2] - 1.01)
        found = expected_sides(sides)
        overlap = bbox_overlaps(found.detach(), targets, is_aligned=True)
        losses = dict(
            loss_sides=distribution_focal_loss(sides.flatten(0, 1), bins.flatten()) / 2,
            loss_bbox=4 * (1 - bbox_overlaps(found, targets, 'giou', is_aligned=True)).mean(),
            loss_quality=F.binary_cross_entropy_with_logits(quality, overlap),
            loss_mask=quality.new_zeros(()),
        )
        if (has_mask := masks.flatten(1).any(dim=1)).any():
            logits = head.mask_logits(Crops(*(c[has_mask] for c in crops)), features[has_mask])
            misfit = F.binary_cross_entropy_with_logits(logits[:, 0], masks[has_mask])
            losses['loss_mask'] = 8 * misfit * has_mask.float().mean()
        return losses

    @staticmethod
    def _examples(
        head: CropHead, photo: Tensor, grid: Tensor, truth: InstanceData
    ) -> tuple[Tensor, ...]:
        """Crops, with the true boxes as shares of them and the true masks. Half are mirrored."""
        order = torch.randperm(len(truth)).repeat(settings.CROPS_PER_BOX)
        chosen = order[: settings.CROPS_PER_PHOTO].tolist()
        boxes = rough_boxes(truth.bboxes[chosen], photo.shape[1:])
        origin, size = _origin_and_size(boxes)
        targets = (truth.bboxes[chosen] - origin) / size
        masks = boxes.new_zeros(len(boxes), CROP_PIXELS, CROP_PIXELS)
        if 'masks' in truth:
            windows = zoomed(boxes, CONTEXT).cpu().numpy()
            cut = truth.masks.crop_and_resize(
                windows, masks.shape[1:], torch.tensor(chosen).numpy()
            )
            masks = cut.to_tensor(masks.dtype, masks.device)
        crops = head.crops(photo, grid, boxes)
        if torch.rand(()) < 0.5:
            return *crops, targets, masks
        return *(part.flip(-1) for part in crops), bbox_flip(targets, (1, 1)), masks.flip(-1)

    def revise(
        self,
        photo: Tensor,
        grid: Tensor,
        boxes: Tensor,
        scores: Tensor,
        labels: Tensor,
        wanted: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """New boxes and scores for the ``wanted`` detections that are worth a look."""

        def look(head: CropHead, some: Tensor) -> tuple[Tensor, Tensor]:
            sides, quality, _ = head(head.crops(photo, grid, some))
            origin, size = _origin_and_size(some)
            first, last = (origin + size * expected_sides(sides)).split(2, dim=1)
            return torch.cat([first, last.maximum(first + 1)], dim=1), quality.sigmoid()

        chosen = wanted & (scores >= settings.MIN_REVISED_SCORE)
        quality = torch.full_like(scores, settings.UNREVISED_QUALITY)
        if torch.compiler.is_exporting():  # a graph needs at least one
            torch._check(scores.shape[0] > 0)
            (chosen,) = (chosen | (scores == scores.amax(dim=0))).nonzero().unbind(dim=1)
            torch._check(chosen.shape[0] > 0)
        elif not len(chosen := chosen.nonzero()[:, 0]):
            return boxes, scores * quality**settings.QUALITY_POWER
        rough, numbers = boxes[chosen], self.heads.head_of[labels[chosen]]
        found, quality[chosen] = self.heads.each(look, rough, numbers, _CROPS_AT_ONCE)
        found = clip_boxes_to_image(rough.lerp(found, settings.REVISED_SHARE), photo.shape[1:])
        boxes, scores = boxes.index_put((chosen,), found), scores * quality**settings.QUALITY_POWER
        # Two rough boxes of one object may have become the same.
        return boxes, scores * class_nms(boxes, scores, labels, settings.REVISED_NMS_IOU)

    def masks(
        self, photo: Tensor, grid: Tensor, found: InstanceData, meta: dict, rescale: bool
    ) -> Tensor:
        """(N, height, width), within the boxes; with ``rescale``, in the photo's own size."""
        margin = round(CROP_PIXELS * (1 - 1 / CONTEXT) / 2) - 1

        def look(head: CropHead, some: Tensor) -> tuple[Tensor]:
            crops = head.crops(photo, grid, some)
            logits = head.mask_logits(crops, head(crops)[2])
            return (logits[..., margin:-margin, margin:-margin],)

        logits, numbers = found.bboxes, (self.heads.head_of * self.outlined)[found.labels]
        if len(found):
            (logits,) = self.heads.each(look, found.bboxes, numbers, _CROPS_AT_ONCE)
        spans = zoomed(found.bboxes, CONTEXT * (1 - 2 * margin / CROP_PIXELS))
        (pasted,) = self.heads.shared.mask_head.predict_by_feat(
            [logits],
            [InstanceData(bboxes=spans, labels=found.labels)],
            [meta],
            ConfigDict(mask_thr_binary=0.5),
            rescale,
        )
        return pasted.masks
