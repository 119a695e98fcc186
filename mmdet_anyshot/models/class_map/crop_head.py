"""A small network that finds an object's edges and outline in a crop around its rough box.

Tokens say which object is meant; pixels say where it ends, more finely than a patch can.

Shapes: N boxes of one photo, H x W tokens, L layers of D channels.
"""

from typing import NamedTuple

import torch
from mmdet.models.roi_heads import FCNMaskHead
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import roi_align

from mmdet_anyshot.models.ops.box_pooling import bin_weights, box_means, pool_bins, pool_own, zoomed
from mmdet_anyshot.models.ops.precision import in_float32

CONTEXT = 1.5  # a crop's side over its box's
CROP_PIXELS = 64
_TOKEN_BINS, _CORE = 16, 0.6
_MIN_CONTRAST = 12  # grey levels; flatter crops would only have their noise enlarged


class Crops(NamedTuple):
    """``pixels`` (N, 3, 64, 64); ``content`` and ``affinity`` from tokens, (N, ..., 16, 16)."""

    pixels: Tensor
    content: Tensor
    affinity: Tensor


class _Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(4, channels)
        self.conv = nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(self.norm(x).relu())


@MODELS.register_module()
class CropHead(nn.Module):
    """A U-Net that is never told the class, so what it learns on everyday things serves all.

    Args:
        content: How many channels say what a token shows. The rest compare it with the box's core.
    """

    def __init__(
        self, *, in_channels: int, num_layers: int, channels: int = 48, content: int = 32
    ) -> None:
        super().__init__()
        fine, coarse = channels // 3, 2 * channels
        self.project = nn.Linear(num_layers * in_channels, content, bias=False)
        self.stem = nn.Conv2d(3, fine, 4, stride=2, padding=1)
        self.from_pixels = nn.Conv2d(fine, channels, 4, stride=2, padding=1)
        self.from_tokens = nn.Conv2d(content + 2 * num_layers + 1, channels, 1)
        self.position = nn.Parameter(torch.zeros(channels * _TOKEN_BINS**2))
        self.encoder = nn.Sequential(_Residual(channels), _Residual(channels))
        self.bottleneck = nn.Sequential(
            nn.Conv2d(channels, coarse, 2, stride=2), _Residual(coarse), _Residual(coarse, 2)
        )
        self.widen = nn.Conv2d(coarse, channels, 1)
        self.decoder = nn.Sequential(_Residual(channels), nn.GroupNorm(4, channels), nn.ReLU())
        self.narrow = nn.Conv2d(channels, fine, 1)
        self.finish = nn.Conv2d(fine, fine, 3, padding=1)
        self.predictor = nn.Conv2d(fine, 4, 1)
        self.quality = nn.Sequential(
            nn.LayerNorm(coarse), nn.Linear(coarse, channels), nn.ReLU(), nn.Linear(channels, 1)
        )
        self.mask_head = FCNMaskHead(
            num_convs=1,
            in_channels=fine + 3,
            conv_out_channels=fine // 2,
            class_agnostic=True,
            upsample_cfg=dict(type=None),
        )

    @in_float32
    def crops(self, photo: Tensor, grid: Tensor, boxes: Tensor) -> Crops:
        """Around ``boxes`` in ``photo`` (3, height, width), whose tokens are ``grid``."""
        windows = zoomed(boxes, CONTEXT)
        rois = F.pad(windows, (1, 0))
        centred = photo[None].float() - 128
        pixels = roi_align(centred, rois, CROP_PIXELS, sampling_ratio=2, aligned=True)
        pixels = pixels - pixels.mean(dim=(2, 3), keepdim=True)
        contrast = pixels.square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
        # Less their mean, which says only what the scene is.
        units = F.normalize(grid - grid.mean(dim=(0, 1)), dim=3)
        flat, per_pixel = units.flatten(2), grid.shape[0] / photo.shape[1]
        core, whole = (box_means(flat, zoomed(boxes, zoom) * per_pixel) for zoom in (_CORE, 2))
        queries = torch.stack([core, core - whole], dim=1).unflatten(2, units.shape[2:])
        affinity = torch.einsum('nqld,hwld->nqlhw', F.normalize(queries, dim=3), units).flatten(
            1, 2
        )
        # The plane of ones shows where the photo ends.
        affinity = torch.cat([3 * affinity, torch.ones_like(affinity[:, :1])], dim=1)
        rows, columns = bin_weights(windows * per_pixel, _TOKEN_BINS, *grid.shape[:2])
        return Crops(
            pixels / (contrast + _MIN_CONTRAST),
            pool_bins(self.project(flat) * units.shape[3] ** 0.5, rows, columns),
            pool_own(affinity, rows, columns),
        )

    def forward(self, crops: Crops) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of each side's place across the crop (N, 4, 32), quality logits, and features."""
        fine = self.stem(crops.pixels.contiguous(memory_format=torch.channels_last)).relu()
        tokens = torch.cat(crops[1:], dim=1).contiguous(memory_format=torch.channels_last)
        position = self.position.view(_TOKEN_BINS, _TOKEN_BINS, -1).permute(2, 0, 1)
        middle = self.encoder(self.from_pixels(fine) + self.from_tokens(tokens) + position)
        coarse = self.bottleneck(middle)
        middle = self.decoder(middle + F.interpolate(self.widen(coarse), scale_factor=2))
        fine = fine + F.interpolate(self.narrow(middle), scale_factor=2, mode='bilinear')
        fine = self.finish(fine.relu()).relu()
        # Each side has a heat map of where the object touches it.
        left, top, right, bottom = (4 * self.predictor(fine).float()).unbind(dim=1)
        sides = [left.logsumexp(1), top.logsumexp(2), right.logsumexp(1), bottom.logsumexp(2)]
        return torch.stack(sides, dim=1), self.quality(coarse.mean(dim=(2, 3)))[:, 0].float(), fine

    def mask_logits(self, crops: Crops, features: Tensor) -> Tensor:
        """(N, 1, 64, 64), over the whole crop."""
        features = F.interpolate(features, scale_factor=2, mode='bilinear')
        return self.mask_head(torch.cat([features, crops.pixels.to(features)], dim=1)).float()


def expected_sides(logits: Tensor) -> Tensor:
    """(N, 4, bins) -> (N, 4): boxes as shares of their crops."""
    bins = logits.shape[2]
    return logits.softmax(dim=2) @ ((torch.arange(bins, device=logits.device) + 0.5) / bins)
