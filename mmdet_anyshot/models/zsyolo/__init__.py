"""ZS-YOLO: Zhu, Wang and Saligrama, IEEE TCSVT 2020."""

from mmdet_anyshot.models.zsyolo import anchor_head, branches, detector, yolo_head

__all__ = ['anchor_head', 'branches', 'detector', 'yolo_head']
