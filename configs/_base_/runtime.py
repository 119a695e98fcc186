_base_ = 'mmdet::_base_/default_runtime.py'

custom_imports = dict(imports=['mmdet_anyshot'])
runner_type = 'AnyShotRunner'
randomness = dict(seed=0)
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=1000, max_keep_ckpts=2))
log_processor = dict(by_epoch=False)
val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
visualizer = dict(type='SplitVisualizer')
