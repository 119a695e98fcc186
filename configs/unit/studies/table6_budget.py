# Table 7 is tools/budget.py with --boxes 10 --tag-shares 0.1 0.5 1.
rows = {f'split {n}': dict(config=f'../unit_r101_voc_split{n}_k0.py') for n in (1, 2, 3)}
columns = {f'budget {k}': {'train_dataloader.dataset.tag_budget': 7 * k} for k in (1, 5, 10)}
seeds = list(range(10))
seed_keys = ['train_dataloader.dataset.tag_seed']
