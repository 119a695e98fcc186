"""Small data and configs that tests share."""

import json
import socket
from pathlib import Path

import pytest
import torch
from mmdet.registry import DATASETS, MODELS
from mmengine.dataset import pseudo_collate
from pycocotools.coco import COCO

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.config import finetune_stage
from mmdet_anyshot.compat.checkpoints import read_checkpoint

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / 'configs'
SHARED = ROOT.parent / 'shared' / 'data'
SPLIT = dict(base=['ball', 'box', 'tree', 'sun', 'egg'], novel=['star', 'kite'])
TINY_VECTORS = dict(_delete_=True, type='RandomVectors', size=8)
TRAIN_FILE = 'train_dataloader.dataset.dataset.ann_file'
NO_VALIDATION = dict.fromkeys(('val_cfg', 'val_dataloader', 'val_evaluator'))

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason='the real data in ../shared is absent'
)


def coco_source(root, part, ann_file=None):
    ann_file = str(ann_file or f'{part}.json')
    return dict(
        type='CocoDataset', data_root=str(root), ann_file=ann_file, data_prefix=dict(img=part)
    )


def edited_json(source, target, edit):
    content = json.loads(Path(source).read_text())
    edit(content)
    Path(target).write_text(json.dumps(content))
    return str(target)


def scene_options(scenes):
    """Options that turn a fast recipe into one that trains in a second."""
    options = {
        'model.backbone.precision': 'float32',
        'split': SPLIT,
        'train_dataloader.dataset.pipeline.2.tokens': 100,
        'train_cfg.max_iters': 4,
        'log_level': 'WARNING',
    }
    for loader, part in (('train', 'train'), ('val', 'test'), ('test', 'test')):
        options[f'{loader}_dataloader.dataset.dataset'] = dict(
            _delete_=True, **coco_source(scenes, part)
        )
        if loader != 'train':
            options[f'{loader}_dataloader.dataset.pipeline.1.tokens'] = 100
    return options


def write_config(path, parent, options):
    """A config file that is ``parent`` with options applied."""
    cfg = load_config(CONFIGS / parent, options)
    cfg.work_dir = str(path.parent / 'work' / path.stem)
    if 'finetune' in cfg:
        cfg.finetune.base_work_dir = str(path.parent / 'work' / 'base')
    cfg.dump(str(path))
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def weights(checkpoint):
    return read_checkpoint(str(checkpoint))['state_dict']


def changed_keys(first, second):
    assert first.keys() == second.keys()
    return {key for key in first if not torch.equal(first[key], second[key])}


def assert_only_the_shots_matter(config_for, scenes, folder):
    """Moves novel boxes in the data of ``config_for(name, options)``; returns the shots."""
    shots = DATASETS.build(finetune_stage(config_for('run', {}), '').train_dataloader.dataset)
    records = [shots.get_data_info(i) for i in range(len(shots))]
    kept = {(r['img_id'], *item['bbox'][:2]) for r in records for item in r['instances']}

    def trained(name, moves):
        def move(content):
            for item in content['annotations']:
                if item['category_id'] > 5 and moves((item['image_id'], *item['bbox'][:2]) in kept):
                    item.update(bbox=[3, 3, 90, 70], segmentation=[[3, 3, 93, 3, 93, 73]])

        file = edited_json(scenes / 'train.json', folder / f'{name}.json', move)
        return weights(train(config_for(name, {TRAIN_FILE: file})).checkpoint)

    still = trained('still', lambda is_shot: False)
    assert not changed_keys(still, trained('others', lambda is_shot: not is_shot))
    assert changed_keys(still, trained('shots', lambda is_shot: is_shot))
    return kept


def new_model(cfg):
    torch.manual_seed(0)
    model = MODELS.build(cfg.model)
    model.init_weights()
    return model


def batch_of(dataset_cfg, indices):
    dataset = DATASETS.build(dataset_cfg)
    return pseudo_collate([dataset[i] for i in indices])


def losses_of(model, batch):
    return model.train()(**model.data_preprocessor(batch, True), mode='loss')


def write_voc(root, photos):
    """``photos`` maps ids to objects (name, box, difficult); returns the stock dataset's config."""
    from PIL import Image

    for folder in ('JPEGImages', 'Annotations'):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for photo, objects in photos.items():
        Image.new('RGB', (100, 100)).save(root / 'JPEGImages' / f'{photo}.jpg')
        xml = '<annotation><size><width>100</width><height>100</height></size>'
        for name, box, difficult in objects:
            sides = zip(('xmin', 'ymin', 'xmax', 'ymax'), box, strict=True)
            corners = ''.join(f'<{side}>{value}</{side}>' for side, value in sides)
            xml += f'<object><name>{name}</name><difficult>{difficult}</difficult>'
            xml += f'<bndbox>{corners}</bndbox></object>'
        (root / 'Annotations' / f'{photo}.xml').write_text(xml + '</annotation>')
    (root / 'list.txt').write_text('\n'.join(photos))
    return dict(
        type='VOCDataset',
        data_root=str(root),
        ann_file='list.txt',
        data_prefix=dict(sub_data_root=''),
    )


def shared_voc(name):
    return dict(
        type='VOCDataset',
        data_root=str(SHARED / 'VOCdevkit'),
        ann_file=f'VOC2007/ImageSets/Main/{name}.txt',
        data_prefix=dict(sub_data_root='VOC2007/'),
    )


def write_tags(path, truth, names, only_tagged=False):
    index, rows = COCO(truth), []
    for photo in index.imgs.values():
        shown = {index.cats[a['category_id']]['name'] for a in index.imgToAnns[photo['id']]}
        if (tags := ';'.join(names[n] for n in sorted(shown) if n in names)) or not only_tagged:
            rows.append(f'{photo["file_name"]},{tags}\n')
    path.write_text('image,tags\n' + ''.join(rows))
    return path


def shorten_fits(patch, steps, options=None):
    """Every stage of ``anyshot fit`` takes ``steps``, a dict that may change later.

    There is no teacher, unless the fit names one.
    """

    def shortened(path):
        cfg = load_config(path, dict(teacher=None) | (options or {}))
        for stage in cfg.fit.stages.values():
            stage.steps = dict(min=0) | steps
        return cfg

    patch.setattr('mmdet_anyshot.apis.anyshot.fit_stages.load_config', shortened)
