_base_ = '_ablations.py'

rows = {
    title: dict(config='../unit_r50_coco-mask_k0.py', options=options)
    for title, options in _base_.mask_ablations.items()
}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0, 5)}
figures = [
    f'coco/novel/{kind}_{name}'
    for kind in ('bbox', 'segm')
    for name in ('AP', 'AP50', 'AP75', 'AP_s', 'AP_m', 'AP_l')
]
