# The papers' protocol: train on VOC07 and VOC12 trainval, and test on VOC07 test.
voc07, voc12 = (
    dict(type='VOCDataset', data_root='data/VOCdevkit/', data_prefix=dict(sub_data_root=folder))
    for folder in ('VOC2007/', 'VOC2012/')
)
train_data = [
    dict(**voc07, ann_file='VOC2007/ImageSets/Main/trainval.txt'),
    dict(**voc12, ann_file='VOC2012/ImageSets/Main/trainval.txt'),
]
test_data = dict(**voc07, ann_file='VOC2007/ImageSets/Main/test.txt')
