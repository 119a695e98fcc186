"""UniT's equations against values worked out by hand."""

from math import e, log, sinh

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet.registry import MODELS, TASK_UTILS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from pytest import approx
from torch import tensor
from torchvision.ops import roi_align

from mmdet_anyshot.models.ops.box_pooling import bin_weights, box_means, pool_bins
from mmdet_anyshot.models.ops.parts import demote_parts
from mmdet_anyshot.models.ops.token_affinity import region_cues
from mmdet_anyshot.models.ops.token_grouping import grouped_boxes
from mmdet_anyshot.models.unit import mil
from mmdet_anyshot.models.unit.similarity import visual_similarity

# IoU with the first: 1, 0.6, 0.2 and 0.
BOXES = tensor([[0.0, 0, 10, 10], [0, 0, 10, 6], [0, 0, 10, 2], [50, 50, 60, 60]])


def tagged(tags, boxed=0):
    known = InstanceData(bboxes=BOXES[4 - boxed :], labels=torch.zeros(boxed, dtype=torch.long))
    return DetDataSample(tags=tensor(tags), gt_instances=known)


def test_mil_scores_and_loss():
    scores = mil.mil_scores(tensor([[3.0, 1], [1, 1]]).log(), tensor([[1.0, 4], [1, 1]]).log())
    assert scores.flatten().tolist() == approx([0.75 * 0.5, 0.25 * 0.8, 0.5 * 0.5, 0.5 * 0.2])
    assert mil.mil_loss(scores, tensor([1, 0])) == approx(-(log(0.625) + log(0.7)) / 2)
    assert mil.mil_loss(scores, tensor([1, -1])) == approx(-log(0.625) / 2)
    assert mil.mil_loss(torch.zeros(0, 1), tensor([1])) == approx(-log(1e-6))


def test_a_later_class_takes_another_seed():
    scores = tensor([[0.9, 0.0, 0.8], [0.1, 0.9, 0.3], [0.2, 0.0, 0.4]])
    assert mil.pick_seeds(scores, tensor([0, 2])).tolist() == [0, 2]


def test_refinement_targets_by_overlap():
    targets, weights = mil.refinement_targets(
        BOXES,
        BOXES[:1],
        tensor([1]),
        tensor([0.7]),
        background=2,
        foreground_iou=0.5,
        background_iou=0.1,
    )
    assert (targets.tolist(), weights.tolist()) == ([1, 1, 2, 2], approx([0.7, 0.7, 0.7, 0]))


def test_absence_loss():
    logits = tensor([[1.0, 2, 3, 4]]).log()
    assert mil.absence_loss(logits, tensor([1, 0, -1])) == approx(-log(0.8))


@pytest.mark.parametrize(('power', 'seed_score'), [(0, 9 / 12), (1, 4.5 / 7.5)])
def test_weak_loss_of_the_whole_head(power, seed_score):
    head = MODELS.build(dict(type='OICRHead', in_channels=1, num_classes=2, quality_power=power))
    for weight in head.parameters():
        torch.nn.init.zeros_(weight)
    head.detection_stream.weight.data[0] = 2 * log(9)  # halved by the temperature
    proposals = InstanceData(bboxes=BOXES, scores=tensor([0.5, 1, 1, 1]))
    losses = head.loss(tensor([[1.0], [0], [0], [0]]), [proposals], [tagged([1, 0])])
    assert losses['loss_mil'].item() == approx(log(2))
    # Three of four proposals count under each head: seed 0 for the first. The other two heads'
    # teachers give 1/3 everywhere, so their seed is 0, or 1 when quality breaks the tie.
    assert losses['loss_refine'].item() == approx(3 * (seed_score / 2 + 2 / 3) * log(3) / 4)


def test_a_known_box_is_its_class_seed():
    head = MODELS.build(dict(type='OICRHead', in_channels=1, num_classes=2, num_refinements=1))
    head.refinements.bias.data = tensor([1.0, 2, 5]).log()
    proposals = InstanceData(bboxes=BOXES, scores=torch.ones(4))
    losses = head.loss(torch.zeros(4, 1), [proposals], [tagged([1, 0], boxed=1)])
    assert losses['loss_refine'].item() == approx(log(8) / 4)  # the last box alone, at weight 1


def test_parts_of_a_better_detection_are_demoted():
    found = InstanceData(
        bboxes=BOXES, scores=tensor([0.8, 0.5, 0.4, 0.3]), labels=tensor([0, 0, 1, 0])
    )
    assert demote_parts(found, 1.0).scores.tolist() == approx([0.8, 0.4, 0.3, 0.5 * 0.2])


def test_weak_logits_are_the_mean_before_the_softmax():
    head = MODELS.build(dict(type='OICRHead', in_channels=1, num_classes=1))
    head.refinements.bias.data = tensor([1.0, 10, 2, 20, 6, 60])
    assert head(torch.zeros(1, 1)).tolist() == [[3, 30]]


def test_similarities():
    visual = visual_similarity(tensor([[1.0, 50, 99, 7]]).log(), tensor([0, 2]))
    assert visual[0].tolist() == approx([0.01, 0.99])
    lingual = tensor([[log(3), 0]])

    def first(kind):
        return MODELS.build(dict(type=f'{kind}Similarity'))(lingual, visual)[0, 0].item()

    assert first('Product') == approx(3**0.01 / (3**0.01 + 1))
    assert first('Averaged') == approx(0.75 / (0.75 + 0.25 + 0.99))  # 0.01 is under the threshold
    assert (first('Lingual'), first('Uniform')) == approx((0.75, 0.5))


@given(
    st.sampled_from(['Product', 'Averaged', 'Lingual', 'Uniform']),
    st.integers(0, 999),
    st.integers(1, 70),
)
def test_every_row_of_s_is_a_distribution(kind, seed, base):
    torch.manual_seed(seed)
    s = MODELS.build(dict(type=f'{kind}Similarity'))(
        30 * torch.randn(3, base), torch.randn(4, 1, base).softmax(2)
    )
    assert s.shape == (4, 3, base) and s.min() >= 0
    torch.testing.assert_close(s.sum(dim=2), torch.ones(4, 3))


def bbox_head(**kwargs):
    """Classes a, n, b of which n is novel; the lingual softmax of n is 0.75 a, 0.25 b."""
    split = dict(base=['a', 'b'], novel=['n'], order=['a', 'n', 'b'])
    settings = dict(
        split=split, in_channels=1, with_avg_pool=True, class_vectors=dict(type='RandomVectors')
    )
    head = MODELS.build(dict(type='SimilarityTransferBBoxHead', **settings, **kwargs))
    head.classes.stored_vectors = tensor([[log(3)], [1], [0]])
    head.fc_cls.bias.data = tensor([4.0, 100, 8, -1])
    head.fc_reg.bias.data = tensor([1.0, 2, 3, 4, 9, 9, 9, 9, 5, 6, 7, 8])
    return head.eval()


WEAK = tensor([[0.0, 2, 0, 1]])  # visual similarity is (0.5, 0.5), so S is (0.625, 0.375)


@pytest.mark.parametrize(
    ('terms', 'logits', 'novel_offsets'),
    [
        (['residual', 'class_transfer', 'box_transfer'], [4, 2 + 5.5, 8, 0], [2.5, 3.5, 4.5, 5.5]),
        (['residual', 'class_transfer'], [4, 7.5, 8, 0], [0, 0, 0, 0]),
        (['residual'], [4, 2, 8, 0], [0, 0, 0, 0]),
        ([], [0, 2, 0, 1], [0, 0, 0, 0]),
    ],
)
def test_class_and_box_transfer(terms, logits, novel_offsets):
    scores, offsets = bbox_head(terms=terms)(torch.zeros(1, 1), WEAK)
    assert scores[0].tolist() == approx(logits)
    assert offsets[0].tolist() == approx([1, 2, 3, 4, *novel_offsets, 5, 6, 7, 8])


def test_transfer_in_chunks_changes_nothing(monkeypatch):
    head, z, weak = bbox_head(), torch.randn(7, 1), torch.randn(7, 4)
    whole = head(z, weak)
    monkeypatch.setattr('mmdet_anyshot.models.unit.transfer_bbox_head._MAX_SIMILARITIES_AT_ONCE', 4)
    torch.testing.assert_close(head(z, weak), whole)


def test_base_training_masks_novel_logits_and_spares_the_weak_head():
    head, weak = bbox_head().train(), WEAK.clone().requires_grad_()
    loss = torch.nn.functional.cross_entropy(head(torch.zeros(1, 1), weak)[0], tensor([0]))
    loss.backward()
    assert loss.item() == approx(-log(e**4 / (e**4 + e**8 + 1)))
    assert weak.grad is None and head.fc_cls.bias.grad[1] == 0


def test_k_shot_terms_add_to_every_output():
    head = bbox_head()
    head.start_finetuning()
    head.kshot_cls.bias.data += 1
    head.kshot_reg.bias.data += 1
    scores, offsets = head.train()(torch.zeros(1, 1), WEAK)
    assert (scores[0].tolist(), offsets[0, 3:5].tolist()) == (
        approx([5, 8.5, 9, 1]),
        approx([5, 3.5]),
    )


@pytest.mark.parametrize(
    ('novel_masks', 'novel'), [('transfer', 0.625 * 2 - 0.375 * 6 + 0.5), ('box', 20)]
)
def test_mask_transfer(novel_masks, novel):
    labels = tensor([1, 2])
    borrowed = bbox_head().borrowed(WEAK.repeat(2, 1), labels)
    assert borrowed.flatten().tolist() == approx([0.625, 0.375, 0, 1])
    settings = dict(
        num_classes=3, base_labels=[0, 2], in_channels=4, num_convs=0, novel_masks=novel_masks
    )
    head = MODELS.build(dict(type='SimilarityTransferMaskHead', **settings)).eval()
    head.base_logits.weight.data.zero_()
    head.base_logits.bias.data = tensor([2.0, -6])
    head.kshot_logits.bias.data[1] = 0.5
    expected = tensor([novel, -6.0])[:, None, None, None].expand(2, 1, 14, 14)
    torch.testing.assert_close(head(torch.randn(2, 4, 7, 7), labels, borrowed), expected)


@pytest.mark.parametrize(('partial', 'expected'), [(False, [1, 1, 0, 0]), (True, [1, 1, 0, -1])])
def test_far_regions_of_a_partly_boxed_photo_are_not_background(partial, expected):
    assigner = TASK_UTILS.build(dict(type='PartialLabelAssigner', pos_iou_thr=0.5, neg_iou_thr=0.5))
    truth = InstanceData(metainfo=dict(partial=partial), bboxes=BOXES[:1], labels=tensor([0]))
    assert assigner.assign(InstanceData(priors=BOXES), truth).gt_inds.tolist() == expected


@given(st.integers(0, 999))
def test_box_pooling_is_roi_align_with_many_samples(seed):
    torch.manual_seed(seed)
    grid, corners = torch.randn(9, 12, 2), 0.5 + 3 * torch.rand(4, 2)
    boxes = torch.cat([corners, corners + 0.5 + 4 * torch.rand(4, 2)], dim=1)
    expected = roi_align(grid.permute(2, 0, 1)[None], [boxes], 3, sampling_ratio=40, aligned=True)
    torch.testing.assert_close(
        pool_bins(grid, *bin_weights(boxes, 3, 9, 12)), expected, atol=3e-3, rtol=0
    )
    torch.testing.assert_close(box_means(grid, boxes), expected.mean(dim=(2, 3)), atol=3e-3, rtol=0)


def test_grouping_finds_a_patch_of_like_tokens():
    torch.manual_seed(0)
    tokens = torch.randn(16).repeat(10, 12, 1)
    tokens[2:6, 3:9] = torch.randn(16)
    boxes, distinct = grouped_boxes(tokens + 0.05 * torch.randn(10, 12, 16))
    assert sorted(boxes[distinct.topk(2).indices].tolist()) == [[0, 0, 12, 10], [3, 2, 9, 6]]


def test_region_cues_point_at_the_centre_of_like_tokens():
    units = torch.zeros(1, 8, 8, 2)
    units[..., 0] = 1
    units[0, :4, 2:] = tensor([0.0, 1])  # six blocks about row 2, column 5
    down, right, height, width, count = region_cues(units, 1)[0, 0, 2, :5].tolist()
    share = 6 / 6.1  # the cell itself weighs 0.1
    assert (2 * sinh(down), 2 * sinh(right), count) == approx(
        (1.5 * share, 2.5 * share, log(6.1) / 2 - 1)
    )
    assert height < width


def test_box_means_are_standardised_by_all_earlier_boxes():
    extractor = MODELS.build(dict(type='TokenMeanExtractor', in_channels=2, stride=1))
    tokens = tensor([[1.0, 1, -1, -1], [-1, -1, 1, 1]]).reshape(1, 2, 1, 4)
    left, right = [0.0, 0, 0, 1, 1], [0.0, 3, 0, 4, 1]
    extractor([tokens], tensor([left, left, left, right]))  # mean 0.5, sample deviation 1
    assert extractor.eval()([tokens], tensor([right])).flatten().tolist() == approx(
        [-1.5, 1.5], abs=1e-3
    )
