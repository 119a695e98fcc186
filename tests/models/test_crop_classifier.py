"""Sharing an object's score among lookalike classes."""

import pytest
import torch

from mmdet_anyshot.models.class_map.crop_classifier import RETIRED, CropClassifier

CARD, SHIFTED, FAR = [10.0, 10, 50, 70], [11.0, 10, 50, 70], [100.0, 100, 130, 140]


def renamed(labels, odds, found, min_score=0, allowed=None):
    classifier = CropClassifier(labels=labels, in_channels=4, side=14).eval()
    linear = classifier.predictor[1].requires_grad_(False)
    linear.weight.zero_(), linear.bias.copy_(torch.tensor(odds).log())
    photo, found = torch.zeros(3, 150, 150), tuple(map(torch.tensor, zip(*found, strict=True)))
    boxes, scores, labels = classifier.rename(
        lambda crop: torch.ones(1, 1, 1, 4), photo, found, min_score, allowed
    )
    rows = zip(boxes.tolist(), scores.tolist(), labels.tolist(), strict=True)
    return {(box[0], label): score for box, score, label in rows}


def test_the_best_score_is_shared_by_both_stages_views():
    found = [(CARD, 0.8, 5), (SHIFTED, 0.4, 6), (SHIFTED, 0.7, 2), (FAR, 0.01, 5)]
    # The priors are 1.3, 0.8 and 0.3; with the odds that gives 1.3, 4 and 2.7, of 8.
    assert renamed([5, 6, 7], [1, 5, 9], found) == pytest.approx(
        {(10, 5): 0.13, (10, 6): 0.4, (10, 7): 0.27, (11, 2): 0.7, (100, 5): 0.01}
    )


def test_tags_leave_only_their_classes():
    scores = renamed([5, 6, 7], [1, 13, 1000], [(CARD, 0.8, 5)], allowed=[5, 6])
    assert scores == pytest.approx({(10, 5): 0.2, (10, 6): 0.6})


def test_a_class_that_learned_anew_keeps_its_boxes_and_still_takes_its_share():
    scores = renamed([5, RETIRED], [1, 3], [(CARD, 0.8, 5), (SHIFTED, 0.9, 6)])
    assert scores == pytest.approx({(10, 5): 0.2, (11, 6): 0.9})


def test_what_cannot_reach_the_lowest_score_gets_no_look():
    assert renamed([5, 6], [1, 99], [(CARD, 0.3, 5)], 0.4) == pytest.approx({(10, 5): 0.3})
