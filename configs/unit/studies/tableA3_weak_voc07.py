rows = {f'split {n}': dict(config=f'../unit_vgg16_voc07-ss_split{n}_k0.py') for n in (1, 2, 3)}
figures = ['voc/novel/AP50']
