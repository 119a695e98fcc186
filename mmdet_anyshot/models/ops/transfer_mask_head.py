"""UniT's mask head.

Shapes: M RoIs, C classes of which B are base, S x S mask pixels.
"""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models.roi_heads import FCNMaskHead
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.predictors import zero_linear

_SURELY_INSIDE = 20.0


@MODELS.register_module()
class SimilarityTransferMaskHead(FCNMaskHead):
    """Eq. 5: a novel mask's logits are the base classes' mixed by S(z), plus a k-shot term.

    Args:
        num_classes: ``UniTRoIHead`` fills it in, and ``base_labels``.
        novel_masks: ``'transfer'``, or ``'box'`` for the ablation in which the box is the mask.
        predictor_cfg: The last layer: a linear map of each pixel, which is a 1x1 convolution.
    """

    def __init__(
        self,
        *,
        num_classes: int,
        base_labels: Sequence[int],
        novel_masks: str = 'transfer',
        predictor_cfg: dict | None = None,
        **kwargs: Any,
    ) -> None:
        if novel_masks not in ('transfer', 'box'):
            raise AnyShotError(f"novel_masks is {novel_masks!r}; use 'transfer' or 'box'.")
        # One mask leaves for each RoI, which the stock loss and pasting call class-agnostic.
        super().__init__(num_classes=num_classes, **{**kwargs, 'class_agnostic': True})
        hidden = self.conv_logits.in_channels  # type: ignore[has-type]
        self.conv_logits = nn.Identity()
        sizes = dict(in_features=hidden, out_features=len(base_labels))
        self.base_logits = MODELS.build(predictor_cfg or dict(type='Linear'), default_args=sizes)
        nn.init.normal_(self.base_logits.weight, std=0.001)
        nn.init.zeros_(self.base_logits.bias)
        self.kshot_logits = zero_linear(hidden, num_classes).requires_grad_(False)
        self.base_labels, self.novel_masks = list(base_labels), novel_masks

    def start_finetuning(self) -> None:
        self.kshot_logits.requires_grad_(True)

    def forward(self, roi_features: Tensor, labels: Tensor, borrowed: Tensor) -> Tensor:
        """(M, 1, S, S) logits for each RoI's label, given its row of S(z), ``borrowed`` (M, B)."""
        hidden = super().forward(roi_features).permute(0, 2, 3, 1)
        mixed = torch.einsum('mhwb,mb->mhw', self.base_logits(hidden), borrowed)
        kshot = torch.einsum('mhwd,md->mhw', hidden, self.kshot_logits.weight[labels])
        logits = (mixed + kshot + self.kshot_logits.bias[labels, None, None]).float()[:, None]
        if self.novel_masks == 'box' and not self.training:
            logits[~torch.isin(labels, labels.new_tensor(self.base_labels))] = _SURELY_INSIDE
        return logits
