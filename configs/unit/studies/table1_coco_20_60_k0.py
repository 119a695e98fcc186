rows = {
    'UniT': dict(config='../unit_alexnet_coco-20-60-mcg_k0.py'),
    'fully supervised': dict(config='../unit_alexnet_coco-20-60-mcg_full.py'),
}
figures = [f'coco/novel/bbox_AP50{size}' for size in ('', '_s', '_m', '_l')]
