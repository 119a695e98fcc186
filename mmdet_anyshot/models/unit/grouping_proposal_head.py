"""Learned proposals, joined by boxes that need no training."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import nms

from mmdet_anyshot.models.ops.token_grouping import grouped_boxes
from mmdet_anyshot.models.unit.quality_proposal_head import QualityProposalHead

# A group has no estimate of its IoU. These put the most distinct ones among good learned proposals.
_BEST_SCORE, _SCORE_POWER = 0.8, 0.2


@MODELS.register_module()
class GroupingProposalHead(QualityProposalHead):
    """Adds the boxes of each photo's ``num_groups`` most distinct groups of tokens.

    They cover large objects unlike any base class, which a head that has few boxes to learn from
    misses. Grouping runs on the CPU.
    """

    def __init__(self, *, num_groups: int = 24, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_groups = num_groups

    def forward(self, x: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return (*super().forward(x), x[0])

    def loss_by_feat(self, *outputs_and_labels: Any) -> dict[str, Tensor]:  # type: ignore[override]
        return super().loss_by_feat(*outputs_and_labels[:3], *outputs_and_labels[4:])

    @torch.no_grad()
    def predict_by_feat(  # type: ignore[override]
        self,
        *outputs: Tensor,
        batch_img_metas: list[dict],
        cfg: ConfigDict | None = None,
        rescale: bool = False,
    ) -> list[InstanceData]:
        logits, boxes, points, maps = outputs
        learned = super().predict_by_feat(logits, boxes, points, batch_img_metas, cfg, rescale)
        joined = []
        for found, tokens, meta in zip(
            learned, maps.permute(0, 2, 3, 1), batch_img_metas, strict=True
        ):
            rows, columns = (side // self.stride for side in meta['img_shape'])
            groups, distinct = grouped_boxes(tokens[:rows, :columns])
            kept = nms(groups, distinct, 0.7)[: self.num_groups]
            scores = _BEST_SCORE * distinct[kept] ** _SCORE_POWER
            both = found.cat(
                [found, self.as_proposals(self.stride * groups[kept], scores, meta, rescale)]
            )
            joined.append(both[both.scores.argsort(descending=True, stable=True)])
        return joined
