_base_ = '_variants.py'

rows = {
    title: dict(config='../zsyolo_dinov2_voc07_10-10-1.py', options=options)
    for title, options in _base_.prototypes.items()
}
seeds = [0, 1, 2]
