import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from mmdet_anyshot.models.class_map import map_losses, token_boxes
from mmdet_anyshot.models.class_map.box_head import MapBoxHead
from mmdet_anyshot.models.class_map.object_attention import AFFINITY_CHANNELS, ObjectAttention
from mmdet_anyshot.models.class_map.targets import ClassTargets
from mmdet_anyshot.models.class_map.token_resize import TokenResize
from mmdet_anyshot.models.class_map.token_statistics import TokenStatistics
from mmdet_anyshot.models.class_map.tuned_heads import TunedHeads
from mmdet_anyshot.models.ops.token_geometry import token_centres

LN2 = math.log(2)


def test_a_photos_logit_averages_its_top_2_8_32_and_128_tokens():
    maps = torch.zeros(2, 768)
    maps[0, :2], maps[1] = 64, -3
    assert map_losses.photo_logits(maps).tolist() == approx([(64 + 16 + 4 + 1) / 4, -3])


def test_unknown_tags_add_no_loss():
    logits = torch.tensor([0.0, math.log(3), 9.0])
    assert map_losses.tag_loss(logits, torch.tensor([1, 0, -1])) == approx(LN2 + math.log(4))


@pytest.mark.parametrize(('exhaustive', 'outside'), [(True, 3 / 22), (False, 3 / 4)])
def test_the_map_loss_of_a_box(exhaustive, outside):
    closeness = torch.tensor([[0.75], [0.25], [0], [0], [0]])
    logits = torch.tensor([0, -math.log(3), 0, 0, 0])
    expected = 0.75 * LN2 + 0.25 * math.log(4) + outside * LN2
    assert map_losses.box_map_loss(logits, closeness, exhaustive=exhaustive) == approx(expected)


def test_everyday_logits_are_two_deviations_up_on_real_samples():
    torch.manual_seed(0)
    tokens, statistics = torch.randn(4000, 1, 3) @ torch.randn(3, 3) + 5, TokenStatistics(1, 3)
    statistics.measure(tokens)
    weight = torch.tensor([[1.0, -2.0, 0.5]])
    logits = statistics(tokens)[:, 0] @ statistics.axes @ weight[0] - 4
    everyday = map_losses.everyday_logits(weight, torch.tensor([-4.0]), statistics.variances)
    assert float(everyday) == approx(float(logits.mean() + 2 * logits.std()), abs=1e-3)


def test_attention_gives_the_centre_and_spread_of_the_tokens_high_on_the_map():
    attention, positions = ObjectAttention(4, reach=-30), token_centres(torch.zeros(6, 8))
    torch.nn.init.zeros_(attention.controls.weight)
    maps = torch.full((6, 8), -40.0)
    maps[1:3, 2:6] = 40
    affinity = torch.zeros(48, AFFINITY_CHANNELS)
    _, centres, spread = attention(
        torch.zeros(1, 48, 4), affinity, maps.view(1, 48, 1), positions, positions
    )
    assert centres[0, 0].tolist() == approx([4, 2], abs=1e-4)
    assert spread[0, 0].square().tolist() == approx([1.25 + 0.1, 0.25 + 0.1], abs=1e-3)


def test_the_losses_of_one_token_on_a_box_and_one_beside_it():
    truth, boxes = torch.tensor([[0.0, 0, 2, 2]]), torch.tensor([[0.0, 0, 2, 1], [5, 5, 6, 6]])
    given = (torch.zeros(2), boxes, truth, torch.tensor([[1.0], [0.0]]), torch.ones(1))
    # IoU 0.5 is a quality of 0.5, so only the background token is hard: by 0.25.
    for empty, background in ((True, 0.25 / 1.5), (False, 0)):
        losses = token_boxes.token_box_losses(*given, torch.tensor([False, empty]))
        assert losses.tolist() == approx([2 * 0.5, (1 + background) * LN2 / 2], abs=1e-5)


def test_mining_skips_parts_weak_boxes_and_what_is_known():
    boxes = torch.tensor(
        [[0.0, 0, 9, 9], [1, 1, 3, 3], [20, 0, 25, 5], [30, 0, 35, 5], [40, 0, 45, 5]]
    )
    scores = torch.tensor([0.9, 0.8, 0.7, 0.6, 0.3])
    mined, weights = token_boxes.mine_boxes(scores, boxes, boxes[2:3] + 0.5, min_share=0.6)
    assert torch.equal(mined, boxes[[0, 3]]) and weights.tolist() == approx([0.9, 0.6])


def test_lone_boxes_parts_and_groups_lose_score():
    whole, part, group = [0.0, 0, 4, 4], [0.0, 0, 2, 2], [0.0, 0, 8, 8]
    boxes = torch.tensor([[whole, whole, part, group], [part] * 4])
    scores = torch.tensor([[1, 0.5, 0.5, 0.25], [0.1, 0, 0, 0]])
    kept, refined = token_boxes.refine_scores(boxes, scores, 0.6, 1.0)
    best, second = 0.6**0.6, 0.5 * (1 / 3) ** 0.6
    expected = [
        best,
        second * (1 - best) * (1 - best / 16),
        0.25 * 0.2**0.6 * (1 - best / 16) * (1 - best),
        0.1 * (1 / 11) ** 0.6,
    ]
    assert kept.flatten().nonzero()[:, 0].tolist() == [0, 2, 3, 4] and refined[
        kept
    ].tolist() == approx(expected)


@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 99))
def test_a_maps_boxes_are_proper_and_do_not_depend_on_the_other_maps(rows, columns, seed):
    torch.manual_seed(seed)
    head, tokens = MapBoxHead(in_channels=8, num_layers=2), torch.randn(rows, columns, 2, 8)
    maps = 10 * torch.randn(3, rows * columns)
    (qualities, boxes), alone = head(tokens, maps), head(tokens, maps[1:2])
    assert (boxes[..., 2:] > boxes[..., :2]).all()
    torch.testing.assert_close((qualities[1:2], boxes[1:2]), alone, atol=1e-2, rtol=1e-3)


def test_each_tuning_keeps_the_heads_of_earlier_ones():
    def new():
        return TunedHeads(MapBoxHead(in_channels=8, num_layers=1), num_classes=3)

    heads, given = new(), (torch.randn(4, 4, 1, 8), torch.randn(3, 16), torch.arange(3))
    for label in (1, 2):
        heads.start_tuning([label])
        heads.tuned.predictor.bias.data[0] += label
        heads.start_tuning([label])  # as on resuming
    loaded = new()
    loaded.load_state_dict(heads.state_dict())
    shifts = loaded(*given)[0] - loaded.shared(*given[:2])[0]
    assert shifts.mean(dim=1).tolist() == approx([0, 1, 2], abs=1e-4)


def test_tuning_a_class_again_starts_from_its_head_and_spares_its_fellows():
    heads = TunedHeads(MapBoxHead(in_channels=8, num_layers=1), num_classes=3)
    given = torch.randn(4, 4, 1, 8), torch.randn(3, 16), torch.arange(3)
    for labels in ([1, 2], [2]):
        heads.start_tuning(labels)
        heads.tuned.predictor.bias.data[0] += 1
        heads.finish_tuning()
    shifts = heads(*given)[0] - heads.shared(*given[:2])[0]
    assert shifts.mean(dim=1).tolist() == approx([0, 1, 2], abs=1e-4)


def test_tokens_like_a_drawn_box_are_not_its_background():
    tokens, positions = torch.eye(2)[[0, 1, 1, 0]], token_centres(torch.zeros(1, 4))
    box, logits = torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([0.0, 0, 0, 9])
    targets = ClassTargets(0, positions, box, torch.ones(1), box[:0], exhaustive=False)
    targets.spare_lookalikes(tokens, 0.2)
    assert targets.map_loss(logits) == approx(LN2 + 2 * LN2 / 3)


def test_what_lies_outside_a_mined_box_weighs_no_more_than_the_inside():
    positions, none = token_centres(torch.zeros(1, 100)), torch.zeros(0, 4)
    targets = ClassTargets(0, positions, none, torch.zeros(0), none, exhaustive=False)
    targets.mine(torch.ones(1), torch.tensor([[0.0, 0, 1, 1]]), min_share=0.6)
    assert targets.map_loss(torch.zeros(100)) == approx((LN2 + 99 * LN2 / 100) / 2)


def test_a_resize_moves_tokens_maps_and_boxes_alike():
    resize, grid = TokenResize((5, 9), (1, 1, 9, 5), (2, 2), mirrored=True), torch.zeros(5, 9, 1, 3)
    grid[1:3, 1:5] = 1
    assert resize.grid(grid)[..., 0, 0].tolist() == [[0, 1], [0, 0]]
    assert resize.maps(grid[..., 0, 0].reshape(1, 45)).tolist() == [[0, 1, 0, 0]]
    assert resize.boxes(torch.tensor([[1.0, 1, 5, 3]])).tolist() == [[1, 0, 2, 1]]


@given(st.integers(1, 90), st.integers(1, 90), st.booleans(), st.random_module())
def test_a_resize_never_grows_nor_vanishes_and_keeps_its_box(rows, columns, shrunk, _):
    focus = [columns / 3, rows / 5, columns / 2, rows / 2]
    resize = TokenResize.random((rows, columns), 900, focus, shrunk)
    (height, width), (box,) = resize.size, resize.boxes(torch.tensor([focus]))
    assert 1 <= height <= rows and 1 <= width <= columns and height * width < 1000
    assert box.min() > -1e-4 and box[2] < width + 1e-4 and box[3] < height + 1e-4


def test_a_box_that_a_window_cuts_is_neither_object_nor_background():
    boxes = torch.tensor([[0.0, 0, 2, 2], [3, 0, 7, 2]])
    targets = ClassTargets(0, torch.zeros(0, 2), boxes, torch.ones(2), boxes[:0], exhaustive=True)
    seen = targets.resized(TokenResize((2, 8), (0, 0, 4, 2), (2, 4), False), torch.zeros(0, 2))
    assert (seen.boxes.tolist(), seen.ignored.tolist()) == ([[0, 0, 2, 2]], [[3, 0, 7, 2]])
