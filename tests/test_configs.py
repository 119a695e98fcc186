import colorsys
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from helpers import CONFIGS, ROOT, SHARED, TINY_VECTORS, coco_source, edited_json, needs_shared
from mmcv.transforms import Compose
from mmdet.models import BaseDetector, FasterRCNN
from mmdet.registry import MODELS
from mmengine.structures import InstanceData

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.config import Finetune, base_stage, finetune_stage
from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.splits import COCO
from mmdet_anyshot.datasets.proposals import write_proposals
from mmdet_anyshot.engine.batch_scaling import scale_to_batch
from mmdet_anyshot.engine.run_digest import training_digest
from mmdet_anyshot.experiments.sweep import Sweep

EVERY_CONFIG = sorted(path for path in CONFIGS.glob('*/*.py') if path.parent.name != '_base_')
EVERY_STUDY = sorted(CONFIGS.glob('*/studies/[!_]*.py'))


def build_model(cfg):
    with torch.device('meta'):
        return MODELS.build(cfg.model)


def suits(model, dataset):
    split = ClassSplit.of(dataset.split)
    if type(model) is FasterRCNN:
        return model.roi_head.bbox_head.num_classes == len(split.classes)
    return model.split == split


@pytest.mark.parametrize('path', EVERY_CONFIG, ids=lambda path: path.stem)
def test_every_config_builds(path):
    cfg = load_config(path)
    if 'dinov2-base' in path.stem:  # spares a large download
        cfg.model.backbone.model_name = 'facebook/dinov2-small'
    shots = Finetune.of(cfg).shots
    assert path.stem.endswith(f'_k{shots}') or (not shots and '_k' not in path.stem)
    model = build_model(finetune_stage(cfg, 'base.pth') if shots else cfg)
    for part in ('train', 'val', 'test'):
        dataset = cfg[f'{part}_dataloader'].dataset
        assert suits(model, dataset)
        steps = [type(step).__name__ for step in Compose(dataset.pipeline).transforms]
        assert (steps[0], steps[-1]) == ('LoadImageFromFile', 'PackDetInputs')
        assert 'LoadAnnotations' in steps
        assert ('LoadProposals' in steps) == (cfg.model.get('rpn_head', {}) is None)


@pytest.mark.parametrize('path', EVERY_STUDY, ids=lambda path: path.stem)
def test_every_study_builds(path):
    study = Sweep.read(path)
    last_column = list(study.columns.values())[-1]
    for row in study.rows.values():
        cfg = load_config(row['config'], {**row.get('options', {}), **last_column})
        assert suits(build_model(cfg), cfg.test_dataloader.dataset)


@pytest.mark.parametrize('method', ['unit', 'zsyolo'])
def test_the_metafile_lists_every_config(method):
    listed = yaml.safe_load((CONFIGS / method / 'metafile.yml').read_text())['Models']
    assert sorted(ROOT / model['Config'] for model in listed) == sorted(
        (CONFIGS / method).glob('*.py')
    )


def test_the_stock_peer_has_units_boxed_photos_rate_and_steps():
    unit, peer = (
        load_config(CONFIGS / f'unit/{name}.py')
        for name in ('unit_r18_voc07_split1_k0', 'faster-rcnn_r18_voc07_split1')
    )
    for cfg in (unit, peer):
        scale_to_batch(cfg)
    assert unit.train_dataloader.batch_size == 2 * peer.train_dataloader.batch_size
    for key in ('optim_wrapper', 'train_cfg', 'param_scheduler'):
        assert unit[key] == peer[key]
    ours, stock = (
        {name: weight.shape for name, weight in build_model(cfg).named_parameters()}
        for cfg in (unit, peer)
    )
    assert stock == {n: shape for n, shape in ours.items() if 'weak' not in n and 'kshot' not in n}


def test_fine_tuning_can_open_res5_on_the_same_base_stage():
    rows = Sweep.read(CONFIGS / 'unit/studies/r18_voc.py').rows
    plain, opened = (
        load_config(rows[title]['config'], rows[title].get('options'))
        for title in ('k = 10', 'k = 10, with res5')
    )
    assert training_digest(base_stage(plain)) == training_digest(base_stage(opened))
    weights = build_model(finetune_stage(opened, 'base.pth')).named_parameters()
    trained = {name.split('.')[1] for name, weight in weights if weight.requires_grad}
    assert trained == {'bbox_head', 'shared_head'}


def test_darknets_augmentation_moves_hue_by_a_tenth_at_most():
    steps = load_config(CONFIGS / 'zsyolo/zsyolo_darknet19_voc_10-10-1.py').train_pipeline
    after_resizing = steps[[step.type for step in steps].index('Resize') + 1 : -1]
    recolour, green = Compose(after_resizing), np.full((2, 2, 3), (40, 120, 40), np.uint8)
    np.random.seed(0)
    colours = [recolour(dict(img=green.copy()))['img'][0, 0, ::-1] / 255 for _ in range(100)]
    shifts = [abs(colorsys.rgb_to_hsv(*colour)[0] - 1 / 3) for colour in colours]
    assert 0.07 < max(shifts) < 0.105


@needs_shared
@pytest.mark.parametrize(('row', 'size'), [('word2vec', 50), ('w2vR', 20)])
def test_table_5_reads_the_published_vectors(row, size, tmp_path, monkeypatch):
    (tmp_path / 'data').symlink_to(SHARED)
    monkeypatch.chdir(tmp_path)
    given = Sweep.read(CONFIGS / 'zsyolo/studies/table5_word_vectors.py').rows[row]
    head = MODELS.build(load_config(given['config'], given.get('options')).model.bbox_head)
    assert head.side_task.prototypes().shape == (20, size)


@pytest.fixture(scope='module')
def as_coco(scenes, tmp_path_factory):
    """Eight scenes under COCO's class names, with proposals; every published split can use them."""
    folder = tmp_path_factory.mktemp('as_coco')

    def rename(content):
        content['categories'] = [dict(id=i, name=name) for i, name in enumerate(COCO)]
        content['images'] = content['images'][:8]
        content['annotations'] = [item for item in content['annotations'] if item['image_id'] <= 8]
        for item in content['annotations']:
            names = ['bus', 'bird', 'banana', 'dog', 'bus', 'horse', 'banana', 'dog']
            item['category_id'] = COCO.index(names[item['image_id'] - 1])

    file = edited_json(scenes / 'train.json', folder / 'renamed.json', rename)
    photos = [
        str(scenes / 'train' / image['file_name'])
        for image in json.loads((folder / 'renamed.json').read_text())['images']
    ]
    boxes = np.array([[0, 0, 60, 60], [40, 30, 150, 120], [70, 10, 120, 70]])
    write_proposals(folder / 'proposals.pkl', photos, lambda photo: (boxes, np.ones(3)), most=3)
    return coco_source(scenes, 'train', file), str(folder / 'proposals.pkl')


def shrink(node):
    """Smaller photos and fewer RoIs, and nothing to download."""
    small = dict(
        scale=(128, 96),
        scales=[(128, 96)],
        random_size_range=(64, 96),
        num=4,
        max_per_img=4,
        batch_size=2,
    )
    small |= dict(
        num_workers=0, persistent_workers=False, init_cfg=None, weights=None, shot_files=None
    )
    if isinstance(node, dict):
        if node.get('scale') == (300, 300):  # SSD's last maps would vanish
            return
        node.update(
            {
                key: value
                for key, value in small.items()
                if key in node and not (key == 'scales' and 'strides' in node)
            }
        )
        if 'model_name' in node:
            node['pretrained'] = False
    for child in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        shrink(child)


@pytest.fixture
def right_in_the_first_photo_alone(monkeypatch):
    """Checks what an untrained model predicts, and then has known detections scored instead."""
    val_step = BaseDetector.val_step

    def replaced(model, data):
        samples = val_step(model, data)
        for sample in samples:
            found, truth = sample.pred_instances, sample.gt_instances
            assert found.bboxes.isfinite().all() and found.scores.isfinite().all()
            known = InstanceData(
                bboxes=truth.bboxes, labels=truth.labels, scores=torch.ones(len(truth))
            )
            if 'masks' in found:
                assert found.masks.shape[1:] == sample.ori_shape
                known.masks = torch.zeros(len(truth), *sample.ori_shape, dtype=torch.bool)
            sample.pred_instances = known if sample.img_id == 1 else known[:0]
        return samples

    monkeypatch.setattr(BaseDetector, 'val_step', replaced)


def expected_figures(metric, ann_file):
    """The first photo's buses are all found, and the second's birds are all missed."""
    if metric == 'ZeroShotMetric':  # both are seen classes, and are scored as one
        photos = [
            item['image_id'] for item in json.loads(Path(ann_file).read_text())['annotations']
        ]
        recall = photos.count(1) / (photos.count(1) + photos.count(2))  # at a precision of 1
        return {
            'zero_shot/seen/AR10': 100 * recall,
            'zero_shot/seen/F': 200 * recall / (1 + recall),
        }
    figure = 'voc/{}/AP50' if metric == 'SplitVOCMetric' else 'coco/{}/bbox_AP'
    return {
        figure.format(group): ap
        for group, ap in (('class/bus', 100), ('class/bird', 0), ('all', 50))
    }


@pytest.mark.usefixtures('right_in_the_first_photo_alone')
@pytest.mark.parametrize(
    'name',
    [
        'unit/unit_r101_voc_split1_k1',
        'unit/unit_r18_voc07_split1_k10',
        'unit/faster-rcnn_r18_voc07_split1',
        'unit/unit_r50_coco-mask_k5',
        'unit/unit_r50-zsrpn_coco_k0',
        'unit/unit_vgg16_voc07-ss_split1_k0',
        'unit/unit_alexnet_coco-20-60-mcg_k0',
        'unit/unit_irv2_coco-20-60_k12',
        'zsyolo/zsyolo_darknet19_voc_10-10-1',
        'zsyolo/zsyolo_r18_voc07_10-10-1',
        'zsyolo/zsretina_r50-fpn_voc_10-10-1',
        'zsyolo/zsssd_vgg16_voc_10-10-1',
    ],
)
def test_paper_configs_take_training_steps_and_predict(name, as_coco, tmp_path):
    cfg = load_config(
        CONFIGS / f'{name}.py', {'log_level': 'WARNING', 'scale_to_batch': False}, tmp_path
    )
    for part in (cfg.model, cfg.train_dataloader, cfg.val_dataloader, cfg.get('finetune')):
        shrink(part)
    source, proposals = as_coco
    if 'rpn_head' in cfg.model and cfg.model.rpn_head is None:
        source = {**source, 'proposal_file': proposals}
    cfg.train_dataloader.dataset.dataset = cfg.val_dataloader.dataset.dataset = source
    cfg.val_dataloader.dataset.update(indices=2)
    cfg.val_dataloader.dataset.pop('train_dataset', None)
    cfg.default_hooks.checkpoint.update(save_optimizer=False)
    cfg.optim_wrapper.optimizer.lr = 1e-7  # the weights are untrained
    heads = [cfg.model.get('bbox_head'), cfg.model.get('rpn_head')]
    for head in (head for head in heads if head and 'prototypes' in head):
        head.prototypes = dict(type='RandomVectors', size=head.side_task.size)
    if cfg.model.type == 'UniT':
        cfg.merge_from_dict({'model.roi_head.bbox_head.class_vectors': dict(TINY_VECTORS)})
    if in_steps := 'max_iters' in cfg.train_cfg:
        cfg.train_cfg.max_iters = 2
        cfg.finetune.update(max_iters=1, optimizer=dict(lr=1e-9))
        if 'ann_file' in cfg.val_evaluator:
            cfg.val_evaluator.ann_file = source['ann_file']
    else:
        cfg.train_cfg.max_epochs = 1
    trained = train(cfg)
    expected = expected_figures(cfg.val_evaluator.type, source['ann_file'])
    assert {key: trained.metrics[key] for key in expected} == pytest.approx(expected)
    last = 'epoch_1' if not in_steps else 'iter_1' if cfg.finetune.get('shots') else 'iter_2'
    assert trained.checkpoint == tmp_path / f'{last}.pth'
    for checkpoint in tmp_path.rglob('*.pth'):
        checkpoint.unlink()
