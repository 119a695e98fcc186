import pytest
import torch
from helpers import NO_VALIDATION, changed_keys, edited_json, weights
from mmdet.apis import DetInferencer
from mmdet.registry import DATASETS

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.config import finetune_stage
from mmdet_anyshot.apis.proposals import proposal_recall
from mmdet_anyshot.errors import AnyShotError


def test_novel_boxes_and_masks_are_learned_from_tags_alone(trained_maps):
    figures = trained_maps.metrics
    assert figures['coco/base/bbox_AP50'] > 80 and figures['coco/novel/bbox_AP50'] > 80
    assert figures['coco/novel/segm_AP50'] > 50


def test_moving_novel_boxes_other_than_the_shots_changes_nothing(maps_file, scenes, tmp_path):
    options = {
        'finetune.shots': 2,
        'finetune.max_iters': 8,
        'model.train_cfg.warm_steps': 0,
        **NO_VALIDATION,
    }
    shots = DATASETS.build(
        finetune_stage(load_config(maps_file, options), '').train_dataloader.dataset
    )
    records = [shots.get_data_info(i) for i in range(len(shots))]
    kept = {(r['img_id'], *item['bbox'][:2]) for r in records for item in r['instances']}
    assert len(kept) == 2 * 2

    def trained(name, moves):
        def move(content):
            for item in content['annotations']:
                if item['category_id'] > 5 and moves((item['image_id'], *item['bbox'][:2]) in kept):
                    item.update(bbox=[3, 3, 90, 70], segmentation=[[3, 3, 93, 3, 93, 73]])

        file = edited_json(scenes / 'train.json', tmp_path / f'{name}.json', move)
        changes = {**options, 'train_dataloader.dataset.dataset.ann_file': file}
        return weights(train(load_config(maps_file, changes, tmp_path / name)).checkpoint)

    still = trained('still', lambda is_shot: False)
    assert not changed_keys(still, trained('others', lambda is_shot: not is_shot))
    assert changed_keys(still, trained('shots', lambda is_shot: is_shot))


def test_shots_reach_the_box_head_and_leave_base_classes_alone(maps_file, trained_maps, tmp_path):
    options = {'finetune.shots': 2, 'finetune.base_checkpoint': str(trained_maps.checkpoint)}
    tuned = train(load_config(maps_file, options, tmp_path))
    base = {key: value for key, value in trained_maps.metrics.items() if '/base/' in key}
    assert {key: tuned.metrics[key] for key in base} == base
    state = weights(tuned.checkpoint)
    assert not torch.equal(*(state[f'box_heads.{n}.predictor.weight'] for n in ('shared', 'tuned')))


def test_training_without_the_hook_says_so(maps_file, tmp_path):
    with pytest.raises(AnyShotError, match='PrepareTrainingHook'):
        train(load_config(maps_file, {'custom_hooks': []}, tmp_path))


def test_proposals_cover_the_classes_without_boxes(maps_file, trained_maps):
    cfg = load_config(maps_file)
    recall = proposal_recall(cfg, trained_maps.checkpoint, cfg, most=50, least_size=0)
    assert set(recall) == {'star', 'kite'} and min(recall.values()) > 80


def test_the_stock_inferencer_runs_it(maps_file, trained_maps, scenes):
    inferencer = DetInferencer(
        str(maps_file), str(trained_maps.checkpoint), 'cpu', show_progress=False
    )
    assert inferencer(str(scenes / 'test/0001.png'))['predictions'][0]['scores'][0] > 0.3
