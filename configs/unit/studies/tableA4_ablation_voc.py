_base_ = '_ablations.py'

rows = {
    title: dict(config='../unit_r101_voc_split1_k0.py', options=options)
    for title, options in _base_.box_ablations.items()
}
columns = {f'k = {k}': {'finetune.shots': k} for k in (0, 5)}
