_base_ = '_variants.py'

keys = [
    'model.bbox_head.split',
    *(f'{part}_dataloader.dataset.split' for part in ('train', 'val', 'test')),
]
rows = {
    name: dict(
        config='../zsyolo_dinov2_voc07_10-10-1.py', options=dict.fromkeys(keys, f'voc_{name}')
    )
    for name in ('15-5', '10-10-1', '10-10-2', '10-10-3', '5-15-1', '5-15-2')
}
columns = {'ZS-YOLO': {}}
