"""What an RoI extractor and a shared head make of each RoI, with a short cut for C4 models.

RoIAlign is linear, so the 1x1 convolutions that open res5 can run once on the whole map and not
once for each RoI. The stock modules still own the weights.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from mmcv.ops import RoIAlign
from mmdet.models import SingleRoIExtractor
from mmdet.models.backbones.resnet import Bottleneck
from mmdet.models.roi_heads.shared_heads import ResLayer
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.models.unit.sparse_roi_align import sparse_roi_align
from mmdet_anyshot.models.unit.winograd import WinogradConv

_ROIS_AT_ONCE_ON_CPU = 64  # so that the activations stay in the processor's cache


@dataclass
class _FoldedConv:
    """A convolution and the batch norm after it, whose statistics are fixed."""

    conv: nn.Conv2d
    weight: Tensor
    bias: Tensor

    @classmethod
    def of(cls, conv: nn.Conv2d, norm: Any) -> _FoldedConv:
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight = (conv.weight * scale[:, None, None, None]).contiguous(
            memory_format=torch.channels_last
        )
        return cls(conv, weight, norm.bias - norm.running_mean * scale)

    def __call__(self, x: Tensor) -> Tensor:
        conv = self.conv
        return F.conv2d(x, self.weight, self.bias, conv.stride, conv.padding, conv.dilation)

    def for_maps_like(self, x: Tensor) -> Callable[[Tensor], Tensor]:
        """The fastest form of a 3x3 convolution. Winograd's needs the digits of float32."""
        if x.is_cpu and x.dtype == torch.float32 and self.conv.dilation == (1, 1):
            return WinogradConv(self.weight, self.bias, (x.shape[2], x.shape[3]))
        return self

    def on_map(self, level: Tensor) -> Tensor:
        """(B, H, W, D), before the bias: off the map, RoIAlign's weights do not add up to 1."""
        return F.linear(level.permute(0, 2, 3, 1), self.weight.flatten(1)).float()

    def on_rois(self, grids: Tensor, rois: Tensor, layer: RoIAlign) -> Tensor:
        bins = sparse_roi_align(grids, rois, layer, self.conv.stride[0])
        return bins.add_(self.bias[:, None, None])


def _plain_blocks(extractor: Any, head: Any) -> list[Bottleneck]:
    """The blocks of res5, if the short cut gives exactly what these modules would."""
    if type(extractor) is not SingleRoIExtractor or type(head) is not ResLayer:
        return []
    layer, *other_levels = extractor.roi_layers
    blocks = list(getattr(head, f'layer{head.stage + 1}'))
    averages = type(layer) is RoIAlign and layer.aligned and layer.pool_mode == 'avg'
    plain = all(
        type(block) is Bottleneck
        and not (block.with_cp or block.with_dcn)
        and isinstance(block.norm1, nn.BatchNorm2d | nn.SyncBatchNorm)
        and block.norm1.affine
        and not block.norm1.training
        for block in blocks
    )
    return blocks if averages and plain and not other_levels else []


def _res5(level: Tensor, rois: Tensor, layer: RoIAlign, blocks: list) -> Iterator[Tensor]:
    (opening, *rest), *later = (
        [_FoldedConv.of(getattr(block, f'conv{n}'), getattr(block, f'norm{n}')) for n in (1, 2, 3)]
        for block in blocks
    )
    shortcut = _FoldedConv.of(*blocks[0].downsample)
    opened, passed = opening.on_map(level), shortcut.on_map(level)
    spatials: list[Callable[[Tensor], Tensor]] = []
    for some in rois.split(_ROIS_AT_ONCE_ON_CPU if rois.is_cpu else len(rois)):
        x = rest[1](rest[0](opening.on_rois(opened, some, layer).relu_()).relu_())
        x = x.add_(shortcut.on_rois(passed, some, layer)).relu_()
        spatials = spatials or [convs[1].for_maps_like(x) for convs in later]
        for (narrow, _, widen), spatial in zip(later, spatials, strict=True):
            x = widen(spatial(narrow(x).relu_()).relu_()).add_(x).relu_()
        yield x


def roi_features(
    extractor: Any, head: nn.Module | None, x: Sequence[Tensor], rois: Tensor
) -> Iterator[Tensor]:
    """``head(extractor(x, rois))``, for a run of the RoIs at a time."""
    # Stock extractors cast boxes to the features' type, and half precision moves them by pixels.
    levels, rois = [level.float() for level in x[: extractor.num_inputs]], rois.float()
    if len(rois) and (blocks := _plain_blocks(extractor, head)):
        yield from _res5(levels[0], rois, extractor.roi_layers[0], blocks)
    else:
        pooled = extractor(levels, rois)
        yield pooled if head is None else head(pooled)
