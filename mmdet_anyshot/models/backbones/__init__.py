"""Backbones."""

from mmdet_anyshot.models.backbones import darknet19, frozen_dinov2, library_layers

__all__ = ['darknet19', 'frozen_dinov2', 'library_layers']
