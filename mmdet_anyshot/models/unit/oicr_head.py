"""UniT's weak detector.

Shapes: M proposals of all photos, P of one photo, C classes, R refinement heads.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.ops.precision import in_float32
from mmdet_anyshot.models.unit import mil


@MODELS.register_module()
class OICRHead(BaseModule):
    """A two-stream MIL classifier, and R heads that each learn from the one before (Eq. 6).

    Args:
        in_channels: The size of z. ``UniTRoIHead`` fills it in, and ``num_classes``.
        num_refinements: R.
        num_proposals: How many of a photo's best proposals it learns from.
        temperature: Divides the logits of the detection stream.
        foreground_iou: From this overlap with a seed, a proposal takes the seed's class.
        background_iou: Below this overlap with every seed, a proposal has no weight.
        quality_power: MIL and the choice of seeds weigh each proposal by its score to this power.
            0 is the paper's; more needs scores that estimate IoU, as ``QualityProposalHead``'s do.
        absence_weight: Weight of a loss, not in the paper, against classes tagged absent.
    """

    def __init__(
        self,
        *,
        in_channels: int,
        num_classes: int,
        num_refinements: int = 3,
        num_proposals: int = 512,
        temperature: float = 2.0,
        foreground_iou: float = 0.5,
        background_iou: float = 0.1,
        quality_power: float = 0.0,
        absence_weight: float = 0.0,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg or dict(type='Normal', layer='Linear', std=0.01))
        self.num_classes, self.num_proposals = num_classes, num_proposals
        self.temperature, self.quality_power = temperature, quality_power
        self.foreground_iou, self.background_iou = foreground_iou, background_iou
        self.absence_weight = absence_weight
        self.class_stream = nn.Linear(in_channels, num_classes)
        self.detection_stream = nn.Linear(in_channels, num_classes)
        self.refinements = nn.Linear(in_channels, num_refinements * (num_classes + 1))

    def _refined(self, z: Tensor) -> Tensor:
        return self.refinements(z).unflatten(1, (-1, self.num_classes + 1))  # (M, R, C + 1)

    @in_float32
    def forward(self, z: Tensor) -> Tensor:
        """w(z), (M, C + 1): the mean of the refinement heads' logits."""
        return self._refined(z).mean(dim=1)

    @torch.no_grad()
    def _targets(
        self, scores: Tensor, refined: Tensor, boxes: Tensor, quality: Tensor, photo: DetDataSample
    ) -> tuple[Tensor, Tensor]:
        """Labels and weights for one photo, each (P, R)."""
        known = photo.gt_instances
        labels = (photo.tags == 1).index_fill(0, known.labels, False).nonzero().flatten()
        if not len(labels) + len(known) or not len(boxes):
            return labels.new_zeros(refined.shape[:2]), refined.new_zeros(refined.shape[:2])
        teachers = [scores, *refined[:, :-1].softmax(dim=2).unbind(dim=1)]
        heads = []
        for teacher in teachers:
            # MIL's scores already hold the quality.
            seeds = mil.pick_seeds(teacher if teacher is scores else teacher * quality, labels)
            heads.append(
                mil.refinement_targets(
                    boxes,
                    torch.cat([boxes[seeds], known.bboxes]),
                    torch.cat([labels, known.labels]),
                    F.pad(teacher[seeds, labels], (0, len(known)), value=1),
                    background=self.num_classes,
                    foreground_iou=self.foreground_iou,
                    background_iou=self.background_iou,
                )
            )
        targets, weights = zip(*heads, strict=True)
        return torch.stack(targets, dim=1), torch.stack(weights, dim=1)

    @in_float32
    def loss(
        self, z: Tensor, proposals: Sequence[InstanceData], photos: Sequence[DetDataSample]
    ) -> dict[str, Tensor]:
        """The weak loss on photos with ``tags``. ``z`` holds their proposals in order.

        Where a photo has boxes of a class too, which the paper's never do, they are its seeds.
        """
        counts = [len(found) for found in proposals]
        outputs = (
            self.class_stream(z),
            self.detection_stream(z) / self.temperature,
            self._refined(z),
        )
        mil_losses, refine_losses, absence_losses = [], [], []
        for found, photo, by_class, by_proposal, refined in zip(
            proposals, photos, *(output.split(counts) for output in outputs), strict=True
        ):
            log_quality = self.quality_power * found.scores.float().clamp(min=1e-6).log()[:, None]
            scores = mil.mil_scores(by_class, by_proposal + log_quality)
            mil_losses.append(mil.mil_loss(scores, photo.tags))
            targets, weights = self._targets(
                scores, refined, found.bboxes.float(), log_quality.exp(), photo
            )
            errors = F.cross_entropy(refined.flatten(0, 1), targets.flatten(), reduction='none')
            refine_losses.append((weights.flatten() * errors).sum())
            if self.absence_weight:
                absence_losses.append(mil.absence_loss(refined.mean(dim=1), photo.tags).sum())
        total = max(len(z), 1)
        losses = {
            'loss_mil': torch.stack(mil_losses).mean(),
            'loss_refine': torch.stack(refine_losses).sum() / total,
        }
        if self.absence_weight:
            losses['loss_absence'] = self.absence_weight * torch.stack(absence_losses).sum() / total
        return losses
