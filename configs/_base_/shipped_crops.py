# The shipped base's second stage, from the boxes of VOC and the boxes and masks of COCO. It sees
# all 80 classes, unnamed, so it must stay out of any figure on novel classes.
_base_ = '../unit/maps_dinov2_voc07_full.py'

load_from = 'work_dirs/maps_dinov2_voc07_full/iter_5000.pth'
model = dict(
    stage='crops',
    second_stage=dict(type='CropStage', head=dict(type='CropHead')),
    # It multiplies a score by the IoU that it expects, which is typically 0.8.
    test_cfg=dict(usual_threshold=0.4),
)

with_masks = [
    dict(step, with_mask=True, poly2mask=False) if step['type'] == 'LoadAnnotations' else step
    for step in _base_.train_pipeline
]
coco = dict(
    type='CocoDataset',
    data_root='data/coco/',
    ann_file='annotations/instances_train2017.json',
    data_prefix=dict(img='train2017/'),
    indices=345,
    pipeline=with_masks,
)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        _delete_=True,
        type='ConcatDataset',
        datasets=[
            dict(_base_.train_data, indices=1500, pipeline=_base_.train_pipeline),
            dict(type='RepeatDataset', times=3, dataset=coco),
        ],
        ignore_keys=['classes', 'palette', 'dataset_type'],
    ),
)
train_cfg = dict(max_iters=3000)
optim_wrapper = dict(optimizer=dict(lr=0.006))
