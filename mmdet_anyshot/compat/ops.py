"""Stand in for mmcv's compiled extension where only mmcv-lite is installed."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import torchvision.ops
from torch import Tensor

EXTENSION = 'mmcv._ext'


def _needs_full_mmcv(op: str) -> RuntimeError:
    return RuntimeError(
        f'The compiled op {op!r} needs full mmcv; with mmcv-lite only NMS and average RoIAlign '
        'are available. Replace mmcv-lite with mmcv (see docs/install.md).'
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


def supply_missing_ops() -> None:
    if EXTENSION in sys.modules or importlib.util.find_spec(EXTENSION):
        return
    extension = _TorchvisionExtension(EXTENSION)
    extension.__spec__ = ModuleSpec(EXTENSION, None)
    sys.modules[EXTENSION] = extension
    # RoIAlign is replaced a level up, so that torchvision supplies the backward pass too.
    for module in ('mmcv.ops.roi_align', 'mmcv.ops'):
        vars(importlib.import_module(module))['roi_align'] = _roi_align
