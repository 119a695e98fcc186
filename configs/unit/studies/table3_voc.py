# Also Table A6: results.json has every class.
rows = {f'split {n}': dict(config=f'../unit_r101_voc_split{n}_k0.py') for n in (1, 2, 3)}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0, 1, 2, 3, 5, 10)}
figures = ['voc/novel/AP50', 'voc/base/AP50']
