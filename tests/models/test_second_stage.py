"""The second look at crops, and calibrated scores."""

import numpy as np
import pytest
import torch
from helpers import CONFIGS, NO_VALIDATION, changed_keys, coco_source, weights
from hypothesis import given
from hypothesis import strategies as st
from mmengine.structures import InstanceData
from PIL import Image, ImageDraw
from torchvision.ops import box_iou
from torchvision.transforms.functional import pil_to_tensor

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.datasets.scenes import THINGS
from mmdet_anyshot.engine.saved_model import SHIPPED_BASE, WEIGHTS
from mmdet_anyshot.models.class_map.calibration import calibrated
from mmdet_anyshot.models.class_map.crop_head import expected_sides
from mmdet_anyshot.models.class_map.second_stage import rough_boxes
from mmdet_anyshot.models.class_map.tuned_heads import TunedHeads

TRUTH = torch.tensor([[40.0, 50, 110, 100], [150, 120, 200, 190]])


@pytest.fixture(scope='module')
def scene():
    """The shipped second stage, and a photo with an ellipse in each of the true boxes."""
    image = Image.new('RGB', (224, 224), (90, 110, 90))
    for box in TRUTH.tolist():
        ImageDraw.Draw(image).ellipse((*box[:2], box[2] - 1, box[3] - 1), 'orange')
    model, photo = Detector('base').model.requires_grad_(False), pil_to_tensor(image)
    return model.second_stage, photo, model.backbone.token_grid(photo)


def test_a_side_lies_at_the_mean_of_its_bins():
    chances = torch.tensor([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 0.25, 0, 0.75], [0.25] * 4])
    assert expected_sides(chances.log()[None])[0].tolist() == pytest.approx(
        [0.125, 0.25, 0.75, 0.5]
    )


def test_a_threshold_becomes_a_half_and_odds_scale():
    scores = torch.tensor([0, 0.2, 0.5, 1])
    assert calibrated(scores, torch.tensor(0.2)).tolist() == pytest.approx([0, 0.5, 0.8, 1])


@given(st.integers(0, 1000))
def test_rough_boxes_keep_an_area_within_the_photo(seed):
    torch.manual_seed(seed)
    boxes = rough_boxes(
        torch.tensor([[0.0, 0, 2, 2], [10, 5, 100, 50], [97, 0, 100, 1]]), (50, 100)
    )
    assert (boxes[:, 2:] > boxes[:, :2]).all() and boxes.min() >= 0 and boxes[:, 3].max() <= 50


def test_each_row_meets_the_head_of_its_number_and_keeps_its_place():
    heads = TunedHeads(torch.nn.Linear(1, 1, bias=False), 2).requires_grad_(False)
    heads.shared.weight.fill_(1)
    heads.tuned.weight.fill_(10)
    rows, numbers = torch.arange(1.0, 6)[:, None], torch.tensor([1, 0, 1, 1, 0])
    (found,) = heads.each(lambda head, own: [head(own)], rows, numbers, at_once=2)
    assert found[:, 0].tolist() == [10, 2, 30, 40, 5]


def test_loose_boxes_tighten_and_twins_merge(scene):
    stage, photo, grid = scene
    errors = torch.tensor([[-8, 5, -7, 6], [5, -9, 6, -8], [7, -5, 8, 4]])
    rough, labels = TRUTH[[0, 1, 0]] + errors, torch.zeros(3, dtype=torch.long)
    assert box_iou(rough, TRUTH).max() < 0.7 and box_iou(rough[:1], rough[2:]) < 0.6
    before = torch.tensor([0.9, 0.8, 0.5])
    boxes, scores = stage.revise(photo, grid, rough, before, labels, before > 0)
    assert box_iou(boxes[:2], TRUTH).diag().min() > 0.83
    assert (scores <= before).all() and scores[:2].min() > 0.5 and scores[2] == 0


def test_masks_follow_the_outline_at_the_photos_own_size(scene):
    stage, photo, grid = scene
    found = InstanceData(bboxes=TRUTH.clone(), labels=torch.zeros(2, dtype=torch.long))
    meta = dict(ori_shape=(448, 448), scale_factor=(0.5, 0.5))
    mask = stage.masks(photo, grid, found, meta, rescale=True).any(dim=0).numpy()
    drawn = np.kron(photo[0].numpy() == 255, np.ones((2, 2), bool))
    assert (mask & drawn).sum() / (mask | drawn).sum() > 0.9  # filled boxes would give 0.785
    assert stage.masks(photo, grid, found[:0], meta, rescale=True).shape == (0, 448, 448)


def test_the_shipped_recipe_trains_the_shared_crop_head_alone(scenes, tmp_path):
    options = {'load_from': str(SHIPPED_BASE / WEIGHTS), 'train_cfg.max_iters': 2, **NO_VALIDATION}
    cfg = load_config(CONFIGS / '_base_' / 'shipped_crops.py', options, tmp_path)
    data = dict(coco_source(scenes, 'train'), metainfo=dict(classes=[*THINGS]), indices=2)
    cfg.train_dataloader.dataset = dict(data, pipeline=cfg.with_masks)
    changed = changed_keys(weights(SHIPPED_BASE / WEIGHTS), weights(train(cfg).checkpoint))
    assert {key.partition('.shared.')[0] for key in changed} == {'second_stage.heads'}
    assert any('mask_head' in key for key in changed)
