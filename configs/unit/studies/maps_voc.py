rows = {f'split {n}': dict(config=f'../maps_dinov2_voc07_split{n}_k0.py') for n in (1, 2, 3)}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0, 1, 5, 10)}
seeds = [0, 1, 2]
figures = ['voc/novel/AP50', 'voc/base/AP50']
