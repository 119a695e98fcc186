"""Backbones."""

from mmdet_anyshot.models.backbones.darknet19 import Darknet19, PassthroughNeck
from mmdet_anyshot.models.backbones.frozen_dinov2 import FrozenDINOv2
from mmdet_anyshot.models.backbones.library_layers import LibraryBackbone, LibraryLayers

__all__ = ['Darknet19', 'FrozenDINOv2', 'LibraryBackbone', 'LibraryLayers', 'PassthroughNeck']
