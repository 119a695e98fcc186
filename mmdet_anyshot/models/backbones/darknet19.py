"""YOLOv2's network (Redmon and Farhadi, CVPR 2017), and Darknet's weight files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmcv.cnn import ConvModule
from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from mmdet_anyshot.errors import AnyShotError

# Channels and convolutions of each stage; 3x3 layers alternate with 1x1 layers of half the width.
_STAGES = ((32, 1), (64, 1), (128, 3), (256, 3), (512, 5), (1024, 5))
_IMAGENET_CLASSIFIER = 1000 * 1024 + 1000


def _conv(in_channels: int, out_channels: int, size: int) -> ConvModule:
    return ConvModule(
        in_channels,
        out_channels,
        size,
        padding=size // 2,
        norm_cfg=dict(type='BN'),
        act_cfg=dict(type='LeakyReLU', negative_slope=0.1),
    )


def _read_weights(path: Path, count: int) -> Tensor:
    """The first ``count`` numbers of a file that holds just those, or the classifier as well."""
    if not path.is_file():
        raise AnyShotError(
            f'{path} does not exist. docs/zsyolo.md says where to get Darknet weights.'
        )
    major, minor = np.resize(np.fromfile(path, '<i4', count=2), 2).tolist()
    header = 20 if major * 10 + minor >= 2 else 16  # from version 0.2, images seen is 64 bits
    sizes = [header + 4 * numbers for numbers in (count, count + _IMAGENET_CLASSIFIER)]
    if path.stat().st_size not in sizes:
        raise AnyShotError(
            f'{path} has {path.stat().st_size:,} bytes, so it is cut short or for another network. '
            f'Darknet-19 has {sizes[0]:,} without its classifier and {sizes[1]:,} with it.'
        )
    weights = torch.from_numpy(np.fromfile(path, '<f4', count=count, offset=header))
    if not weights.isfinite().all():
        raise AnyShotError(f'{path} is damaged: some weights are not numbers. Download it again.')
    return weights


@MODELS.register_module()
class Darknet19(BaseModule):
    """18 convolutions on RGB in 0 to 1. It returns the maps of strides 16 and 32.

    Args:
        weights: Darknet's ``darknet19_448.conv.23``, or its whole ImageNet classifier.
    """

    def __init__(self, weights: str | None = None, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.weights = weights
        self.stages = nn.ModuleList()
        channels = 3
        for width, count in _STAGES:
            layers: list[nn.Module] = [nn.MaxPool2d(2)] if self.stages else []
            for narrow in (index % 2 for index in range(count)):
                layers.append(
                    _conv(channels, width // 2, 1) if narrow else _conv(channels, width, 3)
                )
                channels = width // 2 if narrow else width
            self.stages.append(nn.Sequential(*layers))

    @torch.no_grad()
    def init_weights(self) -> None:
        super().init_weights()
        if self.weights:
            in_file_order = [
                tensor
                for layer in self.modules()
                if isinstance(layer, ConvModule)
                for norm in [layer.bn]
                for tensor in (
                    norm.bias,
                    norm.weight,
                    norm.running_mean,
                    norm.running_var,
                    layer.conv.weight,
                )
            ]
            sizes = [tensor.numel() for tensor in in_file_order]
            parts = _read_weights(Path(self.weights), sum(sizes)).split(sizes)
            for tensor, values in zip(in_file_order, parts, strict=True):
                tensor.copy_(values.view_as(tensor))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for stage in self.stages[:-1]:
            x = stage(x)
        return x, self.stages[-1](x)


@MODELS.register_module()
class PassthroughNeck(BaseModule):
    """T_F: the coarse map joined by the fine one, folded from space into channels."""

    def __init__(
        self,
        in_channels: Sequence[int] = (512, 1024),
        out_channels: int = 1024,
        passthrough_channels: int = 64,
    ) -> None:
        super().__init__()
        fine, coarse = in_channels
        self.passthrough = _conv(fine, passthrough_channels, 1)
        self.coarse = nn.Sequential(
            _conv(coarse, out_channels, 3), _conv(out_channels, out_channels, 3)
        )
        self.join = _conv(4 * passthrough_channels + out_channels, out_channels, 3)

    def forward(self, feats: Sequence[Tensor]) -> tuple[Tensor]:
        fine, coarse = feats
        folded = F.pixel_unshuffle(self.passthrough(fine), 2)
        return (self.join(torch.cat([folded, self.coarse(coarse)], dim=1)),)
