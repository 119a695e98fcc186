import json
import os

import pytest
from helpers import CONFIGS, write_voc

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.config import finetune_stage
from mmdet_anyshot.engine import file_digests, run_digest
from mmdet_anyshot.engine.run_record import finished_checkpoint


def test_an_edited_box_or_proposal_file_makes_another_run(tmp_path):
    def digests(box, proposals):
        data = write_voc(tmp_path, {'a': [('cat', box, 0)]}) | dict(proposal_file='p.pkl')
        (tmp_path / 'p.pkl').write_bytes(proposals)
        options = {f'{part}_dataloader.dataset.dataset': data for part in ('train', 'test')}
        cfg = load_config(CONFIGS / 'unit/maps_dinov2_voc07_split1_k0.py', options)
        return {run_digest.training_digest(cfg), run_digest.testing_digest(cfg)}

    first = digests((1, 1, 50, 50), b'1')
    assert not first & (digests((1, 1, 50, 60), b'1') | digests((1, 1, 50, 50), b'2'))
    assert first == digests((1, 1, 50, 50), b'1')


@pytest.mark.parametrize(
    ('config', 'option', 'matters'),
    [
        ('unit/maps_dinov2_voc07_split1_k0.py', 'max_per_img', False),
        ('zsyolo/zsyolo_dinov2_voc07_10-10-1.py', 'max_per_img', False),
        ('unit/unit_dinov2_voc07_split1_k0.py', 'rcnn.max_per_img', False),
        ('unit/unit_dinov2_voc07_split1_k0.py', 'rpn.max_per_img', True),
    ],
)
def test_of_the_test_settings_only_those_of_proposals_can_change_training(config, option, matters):
    usual, changed = (
        load_config(CONFIGS / config, options) for options in ({}, {f'model.test_cfg.{option}': 7})
    )
    assert (run_digest.training_digest(usual) != run_digest.training_digest(changed)) == matters
    assert run_digest.testing_digest(usual) != run_digest.testing_digest(changed)


VOC, YOLO = 'unit/unit_r101_voc_split1_k10.py', 'zsyolo/zsyolo_darknet19_voc_10-10-1.py'
VECTORS = 'model.roi_head.bbox_head.class_vectors'


def last_stage(config, options=None):
    cfg = load_config(CONFIGS / config, options)
    return finetune_stage(cfg, 'base.pth') if cfg.get('finetune', {}).get('shots') else cfg


@pytest.mark.parametrize(
    ('config', 'options', 'file', 'matters'),
    [
        (YOLO, {}, 'data/zsd/attributes/voc.txt', True),
        (YOLO, {}, 'data/zsd/voc.names', True),
        (YOLO, {}, 'data/darknet/darknet19_448.conv.23', True),
        (YOLO, {'model.bbox_head.prototypes.files': ['a.txt', 'b.txt']}, 'b.txt', True),
        (YOLO, {'model.backbone.model_name': 'encoder'}, 'encoder/deep/weights.bin', True),
        (VOC, {f'{VECTORS}.source': 'words'}, 'words', True),
        (VOC, {}, 'data/vocsplit/box_10shot_cow_train.txt', True),
        (VOC, {}, 'data/vocsplit/box_5shot_cow_train.txt', False),
        (VOC, {'split': (['cat'], ['fox'])}, 'fox', False),
    ],
)
def test_the_files_that_training_reads_are_in_the_digest(
    config, options, file, matters, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for path in (tmp_path / 'encoder/config.json', tmp_path / file):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    cfg, digests = last_stage(config, options), []
    for content in ('one', 'two', 'one'):
        path.write_text(content)
        digests.append(run_digest.training_digest(cfg))
    assert (digests[0] != digests[1]) == matters and digests[0] == digests[2]


def test_a_large_file_is_read_once_for_each_version(tmp_path, monkeypatch):
    reads, sha256 = [], file_digests._sha256
    monkeypatch.setattr(file_digests, '_MIN_REMEMBERED_BYTES', 3)
    monkeypatch.setattr(file_digests, '_sha256', lambda path: reads.append(path) or sha256(path))
    (path := tmp_path / 'vectors.txt').write_text('abc')
    # The digest of "abc" is the example in the SHA-256 standard.
    assert {file_digests.file_digest(path)[:8] for _ in range(3)} == {'ba7816bf'}
    path.write_text('abd')
    os.utime(path, (1, 1))
    assert file_digests.file_digest(path)[:8] != 'ba7816bf' and len(reads) == 2


# What release 0.3.0 gave for its own configs of these names, with no data in place.
@pytest.mark.parametrize(
    ('config', 'options', 'digest'),
    [
        ('unit/unit_r50_coco_k0.py', {}, 'bdcf1ee6c2f4fe90'),
        ('unit/unit_r50_coco_k10.py', {}, 'f651ca2141ef7949'),
        (
            'unit/unit_r50_coco_k10.py',
            {'train_dataloader.batch_size': 16, 'train_cfg.max_iters': 20},
            '8ea341066653bf1d',
        ),
        ('unit/maps_dinov2_voc07_split1_k0.py', {}, '6a700583d4c0a0bd'),
        ('zsyolo/zsyolo_dinov2_voc07_10-10-1.py', {}, '586fc6226526ba1e'),
    ],
)
def test_a_run_of_format_1_counts_as_finished(config, options, digest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (checkpoint := tmp_path / 'last.pth').touch()
    record = dict(training=digest, checkpoint=checkpoint.name, format_version=1)
    (tmp_path / 'run.json').write_text(json.dumps(record))
    cfg = last_stage(config, options)
    assert finished_checkpoint(tmp_path, cfg) == checkpoint
    cfg.randomness.seed = 1
    assert finished_checkpoint(tmp_path, cfg) is None
