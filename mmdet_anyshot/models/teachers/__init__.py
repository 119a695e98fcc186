"""Pretrained detectors that find things by name, and so can label photos for ours."""

from mmdet_anyshot.models.teachers import owl, transform

__all__ = ['owl', 'transform']
