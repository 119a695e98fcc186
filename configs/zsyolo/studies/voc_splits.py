_base_ = '_variants.py'

rows = {
    name: dict(config=f'../zsyolo_darknet19_voc_{name}.py')
    for name in ('15-5', '10-10-1', '10-10-2', '10-10-3', '5-15-1', '5-15-2')
}
columns = {title: _base_.variants[title] for title in ('YOLOv2', 'ZS-YOLO')}
