_base_ = '_variants.py'

rows = {
    title: dict(config='../zsyolo_r18_voc07_10-10-1.py', options=options)
    for title, options in (
        ('YOLOv2', _base_.variants['YOLOv2']),
        ('ZS-YOLO', {}),
        ('random prototypes', _base_.prototypes['random']),
    )
}
columns = {'VOC check': {'test_evaluator.resamples': 2000}}
seeds = [0, 1]
