"""Backbones."""

from mmdet_anyshot.models.backbones.frozen_dinov2 import FrozenDINOv2
from mmdet_anyshot.models.backbones.library_layers import LibraryBackbone, LibraryLayers

__all__ = ['FrozenDINOv2', 'LibraryBackbone', 'LibraryLayers']
