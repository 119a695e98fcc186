_base_ = '_variants.py'

rows = {
    title: dict(config='../zsyolo_darknet19_voc_10-10-1.py', options=options)
    for title, options in {**_base_.variants, 'focal loss': _base_.focal}.items()
}
