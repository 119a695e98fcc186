# The options of ZS-YOLO's ablations, for any config with a ZSYOLOHead.
_base_ = '../../_base_/zsyolo_tables.py'

task, inputs = 'model.bbox_head.side_task', 'model.bbox_head.confidence_inputs'
variants = {
    'YOLOv2': {task: dict(_delete_=True, type='ClassTask'), inputs: ['visual']},
    'visual only': {task: None, inputs: ['visual', 'location']},
    'semantic only': {inputs: ['location', 'semantic']},
    'ZS-YOLO': {},
}
focal = {'model.bbox_head.loss_confidence': dict(type='FocalConfidenceLoss')}
w2vr = dict(type='ReducedWordVectors', words=_base_.voc_word2vec, attributes=_base_.voc_attributes)
# The sizes are those of a split with 10 seen classes.
prototypes = {
    title: {'model.bbox_head.prototypes': dict(_delete_=True, **source), f'{task}.size': size}
    for title, source, size in (
        ('attributes', _base_.voc_attributes, 64),
        ('word2vec', _base_.voc_word2vec, 300),
        ('w2vR', w2vr, 10),
        ('one-hot', dict(type='OneHotVectors'), 10),
        ('random', dict(type='RandomVectors'), 64),
    )
}
figures = [
    f'zero_shot/{part}/{name}'
    for name in ('AP', 'F', 'AR100')
    for part in ('unseen', 'seen', 'mix')
]
seed_keys = ['randomness.seed']
