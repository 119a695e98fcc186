"""The class-map recipe, which ``anyshot fit`` runs."""

from mmdet_anyshot.models.class_map import (
    box_head,
    crop_classifier,
    detector,
    map_head,
    mask_head,
    second_stage,
)

__all__ = ['box_head', 'crop_classifier', 'detector', 'map_head', 'mask_head', 'second_stage']
