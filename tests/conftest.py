import os

import pytest
import torch
from helpers import TINY_VECTORS, scene_options, write_config
from hypothesis import settings
from mmengine.registry import init_default_scope
from transformers import Dinov2Config, Dinov2Model

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.datasets.scenes import write_scenes

os.environ['ORT_DISABLE_TELEMETRY'] = '1'  # before any test imports ONNX Runtime
settings.register_profile('seeded', derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile('seeded')


@pytest.fixture(scope='session', autouse=True)
def _environment(tmp_path_factory):
    init_default_scope('mmdet')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('ANYSHOT_CACHE', str(tmp_path_factory.mktemp('cache')))
        yield


@pytest.fixture(scope='session')
def scenes(tmp_path_factory):
    root = tmp_path_factory.mktemp('scenes')
    write_scenes(root, 'train', 120, seed=0, size=(160, 128))
    write_scenes(root, 'test', 20, seed=1, size=(160, 128))
    return root


@pytest.fixture(scope='session')
def backbone(tmp_path_factory):
    """An untrained DINOv2 of one layer."""
    folder = tmp_path_factory.mktemp('backbone')
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=384, num_hidden_layers=1, num_attention_heads=2, mlp_ratio=1)
    Dinov2Model(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope='session')
def unit_file(scenes, tmp_path_factory):
    options = scene_options(scenes)
    options['model.roi_head.bbox_head.class_vectors'] = TINY_VECTORS
    options['finetune.iters_per_shot'] = 2
    options |= {f'{part}_evaluator.ann_file': str(scenes / 'test.json') for part in ('val', 'test')}
    path = tmp_path_factory.mktemp('unit') / 'unit.py'
    return write_config(path, 'unit/unit_dinov2_coco-mask_k0.py', options)


@pytest.fixture(scope='session')
def zsyolo_file(scenes, tmp_path_factory):
    options = scene_options(scenes)
    options |= {'model.bbox_head.prototypes': TINY_VECTORS, 'model.bbox_head.side_task.size': 8}
    options['model.bbox_head.anchors'] = [(1.0, 1.0), (2.0, 2.0)]
    path = tmp_path_factory.mktemp('zsyolo') / 'zsyolo.py'
    return write_config(path, 'zsyolo/zsyolo_dinov2_voc07_10-10-1.py', options)


@pytest.fixture(scope='session')
def maps_file(scenes, tmp_path_factory):
    options = scene_options(scenes) | {'finetune.max_iters': 4, 'model.train_cfg.warm_steps': 90}
    options |= {f'{part}_evaluator.ann_file': str(scenes / 'test.json') for part in ('val', 'test')}
    path = tmp_path_factory.mktemp('maps') / 'maps.py'
    return write_config(path, 'unit/maps_dinov2_coco-mask_k0.py', options)


@pytest.fixture(scope='session')
def trained_maps(maps_file):
    return train(load_config(maps_file, {'train_cfg.max_iters': 120}))


@pytest.fixture
def unit(unit_file, tmp_path):
    """Makes the tiny UniT config, with options, in a work directory of the given name."""

    def make(options=None, name='run'):
        shared = {'finetune.base_work_dir': str(tmp_path / 'shared_base')}
        return load_config(unit_file, shared | (options or {}), tmp_path / name)

    return make


@pytest.fixture(scope='session')
def trained_unit(unit_file):
    return train(load_config(unit_file, {'train_cfg.max_iters': 250}))


@pytest.fixture(scope='session')
def trained_zsyolo(zsyolo_file):
    return train(
        load_config(zsyolo_file, {'train_cfg.max_iters': 300, 'model.bbox_head.side_weight': 2})
    )
