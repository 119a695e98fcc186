"""The class-map recipe, which ``anyshot fit`` runs."""

from mmdet_anyshot.models.class_map.box_head import MapBoxHead
from mmdet_anyshot.models.class_map.detector import ClassMapDetector
from mmdet_anyshot.models.class_map.map_head import ClassMapHead
from mmdet_anyshot.models.class_map.mask_head import MapMaskHead

__all__ = ['ClassMapDetector', 'ClassMapHead', 'MapBoxHead', 'MapMaskHead']
