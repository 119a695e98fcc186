# Names by nearest prototype far better, and finds a little less.
_base_ = 'zsyolo_dinov2_voc07_10-10-1.py'

model = dict(
    bbox_head=dict(side_weight=0.3, no_prototype_iou=0, side_task=dict(centred=True, contrast=1))
)
