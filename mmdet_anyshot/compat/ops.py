"""Stand in for mmcv's compiled extension where only mmcv-lite is installed."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import torchvision.ops
from torch import Tensor
from torch.nn import functional as F

EXTENSION = 'mmcv._ext'


def _needs_full_mmcv(op: str) -> RuntimeError:
    return RuntimeError(
        f'The compiled op {op!r} needs full mmcv, as torchvision has no such op. Use a model '
        'without it, or build mmcv in place of mmcv-lite (see docs/install.md).'
    )


class _TorchvisionExtension(ModuleType):
    """mmcv checks at import that every op exists, so absent ones fail only when called."""

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
        return torchvision.ops.nms(boxes, scores.float(), iou_threshold)

    def __getattr__(self, op: str) -> Callable[..., Any]:
        if op.startswith('__'):
            raise AttributeError(op)

        def refuse(*args: Any, **kwargs: Any) -> None:
            raise _needs_full_mmcv(op)

        return refuse


def _roi_align(
    features: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    pool_mode: str = 'avg',
    aligned: bool = True,
) -> Tensor:
    if pool_mode != 'avg':
        raise _needs_full_mmcv(f'roi_align with pool_mode={pool_mode}')
    # torchvision wants one type for both, and boxes lose whole pixels in half precision.
    pooled = torchvision.ops.roi_align(
        features.float(), rois.float(), output_size, spatial_scale, sampling_ratio, aligned
    )
    return pooled.to(features.dtype)


def _roi_pool(
    features: Tensor, rois: Tensor, output_size: Any, spatial_scale: float = 1.0
) -> Tensor:
    pooled = torchvision.ops.roi_pool(features.float(), rois.float(), output_size, spatial_scale)
    return pooled.to(features.dtype)


def _modulated_deform_conv2d(
    features: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    *counts: Any,
) -> Tensor:
    """torchvision reads the ``counts`` of groups off the shapes."""
    return torchvision.ops.deform_conv2d(
        features, offset, weight, bias, stride, padding, dilation, mask
    )


def _deform_conv2d(features: Tensor, offset: Tensor, weight: Tensor, *settings: Any) -> Tensor:
    return _modulated_deform_conv2d(features, offset, None, weight, None, *settings)


def _sigmoid_focal_loss(
    logits: Tensor,
    labels: Tensor,
    gamma: float = 2.0,
    alpha: float = 0.25,
    weight: Tensor | None = None,
    reduction: str = 'mean',
) -> Tensor:
    """(N, C) and (N,), where label C is background. ``weight`` is by each row's label."""
    targets = F.one_hot(labels, logits.shape[1] + 1)[:, :-1].to(logits.dtype)
    losses = torchvision.ops.sigmoid_focal_loss(logits, targets, alpha, gamma)
    if weight is not None:
        losses = losses * F.pad(weight, (0, 1), value=1)[labels, None]
    if reduction == 'none':
        return losses
    return losses.sum() / (len(logits) if reduction == 'mean' else 1)


# These are replaced a level above the extension, so that torchvision supplies the backward pass.
_FUNCTIONS: dict[str, tuple[str, Callable[..., Tensor]]] = {
    'roi_align': ('roi_align', _roi_align),
    'roi_pool': ('roi_pool', _roi_pool),
    'deform_conv': ('deform_conv2d', _deform_conv2d),
    'modulated_deform_conv': ('modulated_deform_conv2d', _modulated_deform_conv2d),
    'focal_loss': ('sigmoid_focal_loss', _sigmoid_focal_loss),
}


def supply_missing_ops() -> None:
    if EXTENSION in sys.modules or importlib.util.find_spec(EXTENSION):
        return
    extension = _TorchvisionExtension(EXTENSION)
    extension.__spec__ = ModuleSpec(EXTENSION, None)
    sys.modules[EXTENSION] = extension
    for module, (name, function) in _FUNCTIONS.items():
        for holder in (f'mmcv.ops.{module}', 'mmcv.ops'):
            vars(importlib.import_module(holder))[name] = function
    # It then takes its own PyTorch path on every device.
    attention = importlib.import_module('mmcv.ops.multi_scale_deform_attn')
    vars(attention).update(IS_CUDA_AVAILABLE=False, IS_MLU_AVAILABLE=False)
