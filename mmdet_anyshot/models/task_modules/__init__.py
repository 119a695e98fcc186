"""Assigners."""

from mmdet_anyshot.models.task_modules.partial_assigner import PartialLabelAssigner

__all__ = ['PartialLabelAssigner']
