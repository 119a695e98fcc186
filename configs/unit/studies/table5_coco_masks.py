# Also Table A2.
rows = {'UniT': dict(config='../unit_r50_coco-mask_k0.py')}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0, 5, 10, 20)}
figures = [
    f'coco/novel/{kind}_{name}'
    for kind in ('bbox', 'segm')
    for name in ('AP', 'AP50', 'AP75', 'AP_s', 'AP_m', 'AP_l')
]
