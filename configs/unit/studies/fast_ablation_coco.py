_base_ = '_ablations.py'

rows = {
    title: dict(config='../unit_dinov2_coco-mask_k0.py', options=options)
    for title, options in _base_.mask_ablations.items()
}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0,)}
figures = [
    f'coco/{group}/{name}'
    for group in ('novel', 'base')
    for name in ('bbox_AP', 'segm_AP', 'segm_AP50')
]
