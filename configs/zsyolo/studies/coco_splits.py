_base_ = '_variants.py'

rows = {
    name: dict(config=f'../zsyolo_darknet19_coco_{name}.py') for name in ('20-20', '40-20', '60-20')
}
columns = {title: _base_.variants[title] for title in ('YOLOv2', 'ZS-YOLO')}
