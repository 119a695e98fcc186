# Needs no attribute file: the prototypes come from the class names.
_base_ = 'zsyolo_dinov2_voc07_10-10-1.py'

model = dict(
    bbox_head=dict(prototypes=dict(_delete_=True, type='SentenceVectors'), side_task=dict(size=384))
)
