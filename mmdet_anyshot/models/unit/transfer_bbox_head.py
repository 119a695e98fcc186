"""UniT's classifier and box regressor.

Shapes: M RoIs, C classes of which B are base and N novel. Column C is background.
"""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import BBoxHead
from mmdet.registry import MODELS
from mmengine.logging import print_log
from torch import Tensor, nn

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.class_table import ClassTable
from mmdet_anyshot.models.ops.precision import in_float32
from mmdet_anyshot.models.ops.predictors import zero_linear
from mmdet_anyshot.models.unit.similarity import visual_similarity

TERMS = ('residual', 'class_transfer', 'box_transfer')
_MAX_SIMILARITIES_AT_ONCE = 2**24


@MODELS.register_module()
class SimilarityTransferBBoxHead(BBoxHead):
    """Eq. 1 to 4. ``fc_cls`` is the residual on the weak logits, and ``fc_reg`` the regressor.

    z is the mean of the RoI feature if ``with_avg_pool`` (C4), and otherwise what ``num_fcs``
    layers make of it (FPN), so the arguments of either stock head carry over.

    Args:
        split: A published split's name, or ``dict(base=[...], novel=[...])``.
        class_vectors: The source of the vectors for lingual similarity.
        similarity: The module for S(z).
        terms: Which of ``TERMS`` predictions use. Leaving some out gives the paper's ablations.
        num_classes: Follows from the split; a value that a stock config leaves behind is replaced.
    """

    def __init__(
        self,
        *,
        split: SplitSpec,
        class_vectors: dict | None = None,
        similarity: dict | None = None,
        terms: Sequence[str] = TERMS,
        in_channels: int = 256,
        roi_feat_size: int = 7,
        with_avg_pool: bool = False,
        num_fcs: int = 2,
        fc_out_channels: int = 1024,
        num_classes: int | None = None,
        reg_class_agnostic: bool = False,
        **kwargs: Any,
    ) -> None:
        split = ClassSplit.of(split)
        if isinstance(terms, str) or not set(terms) <= set(TERMS):
            raise AnyShotError(f'terms is {terms!r}; it must be a list of some of {TERMS}.')
        if reg_class_agnostic:
            raise AnyShotError(
                'Box transfer needs a regressor for each class: unset reg_class_agnostic.'
            )
        if num_classes not in (None, len(split.classes)):
            message = (
                f'num_classes={num_classes} gives way to the {len(split.classes)} of the split.'
            )
            print_log(message, 'current', logging.INFO)
        widths = [in_channels]
        if not with_avg_pool:
            widths = [in_channels * roi_feat_size**2, *[fc_out_channels] * num_fcs]
        self.z_channels = widths[-1]
        kwargs.setdefault(
            'init_cfg',
            [
                dict(type='Constant', val=0, override=dict(name='fc_cls')),
                dict(type='Normal', std=0.001, override=dict(name='fc_reg')),
            ],
        )
        super().__init__(
            num_classes=len(split.classes), in_channels=self.z_channels, roi_feat_size=1, **kwargs
        )
        self.with_avg_pool = with_avg_pool
        self.shared_fcs = nn.ModuleList(map(nn.Linear, widths[:-1], widths[1:], strict=True))
        self.kshot_cls = zero_linear(self.z_channels, self.num_classes + 1).requires_grad_(False)
        self.kshot_reg = zero_linear(self.z_channels, self.num_classes * 4).requires_grad_(False)
        self.classes = ClassTable(
            split, split.classes, class_vectors or dict(type='SentenceVectors')
        )
        self.similarity = MODELS.build(similarity or dict(type='AveragedSimilarity'))
        self.terms = tuple(terms)
        self.finetuning = False

    def start_finetuning(self) -> None:
        self.finetuning = True
        self.kshot_cls.requires_grad_(True)
        self.kshot_reg.requires_grad_(True)

    def embed(self, roi_features: Tensor) -> Tensor:
        """z, (M, z_channels)."""
        z = roi_features.mean(dim=(2, 3)) if self.with_avg_pool else roi_features.flatten(1)
        for fc in self.shared_fcs:
            z = fc(z).relu()
        return z

    def lingual_similarity(self) -> Tensor:
        """(C, B) dot products of the class vectors."""
        vectors = self.classes.vectors()
        return vectors @ vectors[self.classes.base_labels].T

    @in_float32
    def borrowed(self, weak_logits: Tensor, labels: Tensor) -> Tensor:
        """(M, B): each RoI's row of S(z) for its label. A base class borrows only from itself."""
        base = self.classes.base_labels
        own = labels[:, None] == base
        rows = self.similarity(
            self.lingual_similarity()[labels], visual_similarity(weak_logits, base)
        )
        return torch.where(own.any(dim=1, keepdim=True), own.float(), rows)

    def _transferred(self, base_outputs: Tensor, weak_logits: Tensor) -> Tensor:
        """S(z) times (M, B, k) gives (M, N, k); in chunks, as S itself is (M, N, B)."""
        lingual = self.lingual_similarity()[self.classes.novel_labels]
        visual = visual_similarity(weak_logits, self.classes.base_labels)[:, None]
        step = max(1, _MAX_SIMILARITIES_AT_ONCE // max(lingual.numel(), 1))
        chunks = zip(visual.split(step), base_outputs.split(step), strict=True)
        return torch.cat([self.similarity(lingual, seen) @ outputs for seen, outputs in chunks])

    @in_float32
    def forward(self, z: Tensor, weak_logits: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits (M, C + 1) and box offsets (M, 4C). The weak logits are constants here."""
        weak_logits = weak_logits.detach()
        base, novel = self.classes.base_labels, self.classes.novel_labels
        residual, offsets = self.fc_cls(z), self.fc_reg(z).unflatten(1, (-1, 4))
        if self.training and not self.finetuning:
            self.classes.vectors()  # fails now on an unknown name, and readies them for checkpoints
            return (weak_logits + residual).index_fill(1, novel, -torch.inf), offsets.flatten(1)
        from_base = torch.cat([residual[:, base, None], offsets[:, base]], dim=2)
        transferred = self._transferred(from_base, weak_logits)
        residual = residual.index_copy(
            1, novel, transferred[..., 0] * ('class_transfer' in self.terms)
        )
        offsets = offsets.index_copy(
            1, novel, transferred[..., 1:] * ('box_transfer' in self.terms)
        )
        logits = weak_logits + residual * ('residual' in self.terms) + self.kshot_cls(z)
        return logits, offsets.flatten(1) + self.kshot_reg(z)
