"""Networks: a folder for each method, the backbones, and ``ops`` for what methods share."""

from mmdet_anyshot.models import backbones, class_map, ops, teachers, unit, zsyolo

__all__ = ['backbones', 'class_map', 'ops', 'teachers', 'unit', 'zsyolo']
