rows = {
    f'split {n}': dict(
        config='../maps_dinov2_voc07_full.py', options={'test_evaluator.split': f'voc_split{n}'}
    )
    for n in (1, 2, 3)
}
columns = {'fully supervised': {}}
figures = ['voc/novel/AP50', 'voc/all/AP50']
