# The VOC check: VOC07 trainval alone, parted into train4k and val1k (see docs/data.md).
voc07 = dict(
    type='VOCDataset', data_root='data/VOCdevkit/', data_prefix=dict(sub_data_root='VOC2007/')
)
train_data = dict(**voc07, ann_file='VOC2007/ImageSets/Main/train4k.txt')
test_data = dict(**voc07, ann_file='VOC2007/ImageSets/Main/val1k.txt')
