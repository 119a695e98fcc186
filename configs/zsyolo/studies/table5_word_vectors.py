# The COCO half of the paper's Table V; prototypes.py has the VOC half.
_base_ = '_variants.py'

config = '../zsyolo_darknet19_coco_20-20.py'
# The published table has 50 dimensions, where the paper has 300.
word2vec = {
    'model.bbox_head.prototypes.file': 'data/zsd/attributes/coco_w2v.txt',
    'model.bbox_head.side_task.size': 50,
}
rows = {'word2vec': dict(config=config, options=word2vec), 'w2vR': dict(config=config)}
