_base_ = '_variants.py'

rows = {
    name: dict(config='../zsyolo_dinov2_voc07_10-10-1.py', options=dict(split=f'voc_{name}'))
    for name in ('15-5', '10-10-1', '10-10-2', '10-10-3', '5-15-1', '5-15-2')
}
columns = {'ZS-YOLO': {}}
