import json

import pytest
import torch
from helpers import (
    NO_VALIDATION,
    SPLIT,
    TRAIN_FILE,
    assert_only_the_shots_matter,
    batch_of,
    changed_keys,
    edited_json,
    weights,
)
from mmdet.apis import DetInferencer

from mmdet_anyshot.apis import evaluate, load_config, train
from mmdet_anyshot.apis.config import finetune_stage, use_mixed_precision
from mmdet_anyshot.apis.inference import load_model
from mmdet_anyshot.compat.loop import ResumableIterLoop
from mmdet_anyshot.datasets import SplitDataset
from mmdet_anyshot.errors import AnyShotError


def test_novel_classes_are_learned_from_tags_alone(trained_unit):
    figures = trained_unit.metrics
    assert figures['coco/base/bbox_AP50'] > 80 and figures['coco/novel/bbox_AP50'] > 60
    assert json.loads((trained_unit.checkpoint.parent / 'metrics.json').read_text()) == figures


def test_transferred_masks_beat_filled_boxes(unit, trained_unit):
    filled = evaluate(
        unit({'model.roi_head.mask_head.novel_masks': 'box'}), trained_unit.checkpoint
    )
    assert filled['coco/novel/segm_AP'] + 3 < trained_unit.metrics['coco/novel/segm_AP']
    assert filled['coco/base/segm_AP'] == trained_unit.metrics['coco/base/segm_AP']


@pytest.mark.parametrize('stream', ['BoxesAndTagsDataset', 'TwoStreamDataset'])
def test_moving_novel_boxes_other_than_the_shots_changes_nothing(unit, scenes, tmp_path, stream):
    options = {'finetune.shots': 2, 'train_dataloader.dataset.type': stream, **NO_VALIDATION}
    assert_only_the_shots_matter(lambda name, more: unit(options | more, name), scenes, tmp_path)


def test_the_order_and_ids_of_categories_change_nothing(unit, scenes, tmp_path, trained_unit):
    def shuffle(content):
        for item in content['categories']:
            item['id'] = item['id'] * 3 % 7 + 40
        for item in content['annotations']:
            item['category_id'] = item['category_id'] * 3 % 7 + 40
        content['categories'].reverse()

    files = [
        edited_json(scenes / name, tmp_path / name, shuffle) for name in ('train.json', 'test.json')
    ]
    options = {'finetune.shots': 1, **NO_VALIDATION}
    shuffled = train(unit({**options, TRAIN_FILE: files[0]}, 'shuffled'))
    assert not changed_keys(weights(train(unit(options)).checkpoint), weights(shuffled.checkpoint))
    tested = unit(
        dict.fromkeys(
            ('test_dataloader.dataset.dataset.ann_file', 'test_evaluator.ann_file'), files[1]
        )
    )
    assert evaluate(tested, trained_unit.checkpoint) == trained_unit.metrics


def test_finetuning_starts_from_k0_and_changes_only_the_new_terms(unit, trained_unit):
    cfg = unit(
        {
            'finetune.shots': 2,
            'finetune.base_checkpoint': str(trained_unit.checkpoint),
            **NO_VALIDATION,
        }
    )
    outputs = []
    for stage, training in ((cfg, False), (finetune_stage(cfg, ''), True)):
        model = load_model(stage, trained_unit.checkpoint).train(training)
        outputs.append(model(**model.data_preprocessor(batch_of(cfg.test_dataloader.dataset, [0]))))
    torch.testing.assert_close(*outputs, atol=0, rtol=0)
    before, after = weights(trained_unit.checkpoint), weights(train(cfg).checkpoint)
    new_terms = {key for key in before if 'kshot' in key}
    assert changed_keys(before, after) == new_terms and len(new_terms) == 6
    assert not any(before[key].any() for key in new_terms)


def test_the_base_stage_is_trained_once_and_never_reused_for_other_settings(unit, tmp_path):
    def run(name, options):
        train(unit({'finetune.shots': 1, **NO_VALIDATION, **options}, name))
        return sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob('*.pth'))

    assert run('a', {}) == ['a/iter_2.pth', 'shared_base/iter_4.pth']
    assert run('b', {'finetune.shots': 2}) == [
        'a/iter_2.pth',
        'b/iter_4.pth',
        'shared_base/iter_4.pth',
    ]
    other = run('c', {'model.alpha': 2})[2:]
    assert other[:2] == ['c/iter_2.pth', 'shared_base/iter_4.pth'] and len(other) == 3
    assert run('d', {'model.alpha': 2})[4:] == other[1:]


@pytest.mark.parametrize('shots', [0, 3])
def test_a_resumed_run_ends_as_an_unbroken_one_and_replays_nothing(unit, monkeypatch, shots):
    options = {
        'train_cfg.max_iters': 6,
        'default_hooks.checkpoint.interval': 2,
        'finetune.shots': shots,
        **NO_VALIDATION,
    }
    unbroken = train(unit(options, 'unbroken'))
    run_iter, prepare, loaded = ResumableIterLoop.run_iter, SplitDataset.prepare_data, []

    def crash(loop, data):
        if loop.iter == 5:
            raise KeyboardInterrupt
        run_iter(loop, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ResumableIterLoop, 'run_iter', crash)
        train(unit(options))
    monkeypatch.setattr(
        SplitDataset, 'prepare_data', lambda *args: loaded.append(1) or prepare(*args)
    )
    resumed = train(unit({**options, 'resume': True}))
    assert len(loaded) == 2 * 4
    assert not changed_keys(weights(unbroken.checkpoint), weights(resumed.checkpoint))


def test_shots_given_to_a_k0_config_leave_its_base_stage_alone(unit, tmp_path):
    base = train(unit(NO_VALIDATION, 'shared_base')).checkpoint
    saved = base.stat().st_mtime_ns
    for shots in (1, 2):
        tuned = train(unit({**NO_VALIDATION, 'finetune.shots': shots}, 'shared_base')).checkpoint
        assert tuned.parent == tmp_path / f'shared_base/k{shots}_seed0'
    assert base.stat().st_mtime_ns == saved and len(list(tmp_path.rglob('*.pth'))) == 3


def test_resuming_under_other_settings_needs_the_checkpoint_named(unit):
    first = train(unit(NO_VALIDATION)).checkpoint
    longer = {**NO_VALIDATION, 'resume': True, 'train_cfg.max_iters': 5}
    with pytest.raises(AnyShotError, match='trained with other settings'):
        train(unit(longer))
    assert train(unit({**longer, 'resume_from': str(first)})).checkpoint.name == 'iter_5.pth'


def test_a_checkpoint_of_another_model_is_not_scored(unit, trained_zsyolo):
    with pytest.raises(AnyShotError, match='not a checkpoint of the model'):
        evaluate(unit(), trained_zsyolo.checkpoint)


def test_checkpoints_are_plain_and_need_no_vector_source(unit_file, trained_unit, scenes):
    assert 'optimizer' in torch.load(trained_unit.checkpoint, weights_only=True)
    absent = dict(_delete_=True, type='WordVectors', source='absent.txt')
    cfg = load_config(unit_file, {'model.roi_head.bbox_head.class_vectors': absent})
    inferencer = DetInferencer(cfg, str(trained_unit.checkpoint), device='cpu', show_progress=False)
    assert inferencer(str(scenes / 'test/0001.png'))['predictions'][0]['scores']
    assert inferencer.model.dataset_meta['classes'] == (*SPLIT['base'], *SPLIT['novel'])


def test_a_checkpoint_of_another_split_is_refused_by_name(unit, trained_unit):
    swapped = dict(base=['ball', 'box', 'tree', 'sun', 'star'], novel=['egg', 'kite'])
    with pytest.raises(
        AnyShotError, match=r"checkpoint differs.*base classes 'egg' against 'star'"
    ):
        evaluate(unit({'model.roi_head.bbox_head.split': swapped}), trained_unit.checkpoint)


@pytest.mark.parametrize('method', ['unit_file', 'maps_file', 'zsyolo_file'])
def test_mixed_precision_trains(method, request, tmp_path):
    plain, mixed = (
        load_config(request.getfixturevalue(method), NO_VALIDATION, tmp_path / name)
        for name in 'ab'
    )
    use_mixed_precision(mixed)
    trained = weights(train(mixed).checkpoint)
    assert all(tensor.isfinite().all() for tensor in trained.values())
    assert changed_keys(trained, weights(train(plain).checkpoint))
