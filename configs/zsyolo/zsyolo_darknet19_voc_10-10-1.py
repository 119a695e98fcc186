_base_ = [
    '../_base_/models/zsyolo_darknet19.py',
    '../_base_/datasets/voc0712.py',
    '../_base_/zsyolo_tables.py',
    '../_base_/runtime.py',
]

split = 'voc_10-10-1'
model = dict(
    bbox_head=dict(
        split=split,
        anchors=_base_.voc_anchors,
        prototypes=_base_.voc_attributes,
        side_task=dict(size=64),
    )
)
train_dataloader = dict(dataset=dict(split=split, dataset=_base_.train_data))
val_dataloader = test_dataloader = dict(
    dataset=dict(split=split, dataset=_base_.test_data, train_dataset=_base_.train_data)
)
default_hooks = dict(checkpoint=dict(by_epoch=True, interval=5))
log_processor = dict(by_epoch=True)
