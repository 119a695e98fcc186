# Also Table A1.
rows = {'UniT': dict(config='../unit_r50_coco_k0.py')}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0, 10, 30)}
figures = [
    f'coco/novel/bbox_{name}'
    for name in (
        'AP',
        'AP50',
        'AP75',
        'AP_s',
        'AP_m',
        'AP_l',
        'AR1',
        'AR10',
        'AR100',
        'AR100_s',
        'AR100_m',
        'AR100_l',
    )
]
