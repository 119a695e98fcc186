rows = {f'k = {k}': dict(config=f'../unit_irv2_coco-20-60_k{k}.py') for k in (12, 33, 55, 76, 96)}
figures = ['coco/novel/bbox_AP']
