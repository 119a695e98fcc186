import pytest
import torch
from helpers import NO_VALIDATION, assert_only_the_shots_matter, weights
from mmdet.apis import DetInferencer

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.experiments.proposals import proposal_recall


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
    kept = assert_only_the_shots_matter(
        lambda name, more: load_config(maps_file, options | more, tmp_path / name), scenes, tmp_path
    )
    assert len(kept) == 2 * 2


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
    recall = proposal_recall(cfg, trained_maps.checkpoint, cfg, most=50, min_size=0)
    assert set(recall) == {'star', 'kite'} and min(recall.values()) > 80


def test_the_stock_inferencer_runs_it(maps_file, trained_maps, scenes):
    inferencer = DetInferencer(
        str(maps_file), str(trained_maps.checkpoint), 'cpu', show_progress=False
    )
    assert inferencer(str(scenes / 'test/0001.png'))['predictions'][0]['scores'][0] > 0.3


def test_a_min_score_drops_only_the_detections_below_it(trained_maps, scenes):
    everything, likely = (Detector(trained_maps.checkpoint, least) for least in (0, 0.3))
    for photo in sorted((scenes / 'test').iterdir())[:8]:
        expected = [item for item in everything(photo).detections if item.score >= 0.3]
        found = likely(photo).detections
        assert [item.name for item in found] == [item.name for item in expected]
        assert [item.score for item in found] == pytest.approx(
            [e.score for e in expected], abs=1e-3
        )
