train_data, test_data = (
    dict(
        type='CocoDataset',
        data_root='data/coco/',
        ann_file=f'annotations/instances_{part}.json',
        data_prefix=dict(img=f'{part}/'),
    )
    for part in ('train2017', 'val2017')
)
test_ann_file = 'data/coco/annotations/instances_val2017.json'
