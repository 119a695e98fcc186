from math import log

import numpy as np
import pytest
import torch
from helpers import CONFIGS, batch_of, changed_keys, losses_of, new_model, weights
from hypothesis import given
from hypothesis import strategies as st
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_overlaps
from mmengine.structures import InstanceData
from pytest import approx
from torch import tensor
from torchvision.ops import box_iou

from mmdet_anyshot.apis import load_config, train
from mmdet_anyshot.apis.inference import load_model
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.zsyolo import yolo
from mmdet_anyshot.models.zsyolo.embedding_classifier import EmbeddingClassifier


def test_decoding():
    priors = yolo.yolo_priors(2, 3, tensor([[1.0, 2], [3, 4]]), stride=32)
    offsets = torch.zeros(12, 4)
    offsets[11] = tensor([log(3), 0, log(2), 0])  # row 1, column 2, second anchor
    x, y, width, height = 32 * 2.75, 32 * 1.5, 32 * 6, 32 * 4
    expected = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    assert yolo.decode(offsets, priors, 32)[11].tolist() == approx(expected)


@given(st.integers(0, 999), st.integers(0, 12))
def test_responsibility_matches_a_plain_loop(seed, count):
    torch.manual_seed(seed)
    priors = yolo.yolo_priors(2, 3, tensor([[1.0, 2], [2, 1]]), 10)
    boxes = yolo.decode(torch.randn(2, 12, 4), priors, 10)
    centres, reach = torch.rand(count, 2) * tensor([30, 20]), 2 + 8 * torch.rand(count, 2)
    truths, photos = (
        torch.cat([centres - reach, centres + reach], dim=1),
        torch.randint(2, (count,)),
    )
    padded = torch.nn.utils.rnn.pad_sequence(
        [truths[photos == i] for i in (0, 1)], batch_first=True
    )
    expected, best = torch.full((2, 12), -1), torch.full((2, 12), -1.0)
    for photo in (0, 1):
        for index, (x, y) in enumerate(centres[photos == photo].tolist()):
            first = 2 * (int(y // 10) * 3 + int(x // 10))
            fit, anchor = box_iou(boxes[photo, first : first + 2], padded[photo, [index]])[
                :, 0
            ].max(0)
            if fit > best[photo, first + anchor]:
                best[photo, first + anchor], expected[photo, first + anchor] = fit, index
    assert torch.equal(
        yolo.responsible(bbox_overlaps(boxes, padded), padded, priors[::2, :2], 10, 10), expected
    )


def test_a_wider_span_lets_the_middle_of_a_large_box_answer():
    cells, truth = (
        yolo.yolo_priors(1, 9, tensor([[1.0, 1]]), 10)[:, :2],
        tensor([[[0.0, 0, 90, 10]]]),
    )
    for span, answering in ((30, [3, 4, 5]), (90, [2, 3, 4, 5, 6])):
        owners = yolo.responsible(torch.ones(1, 9, 1), truth, cells, 10, span)
        assert (owners[0] == 0).nonzero().flatten().tolist() == answering


def three_cell_losses(**kwargs):
    """Boxes of 10 x 10 in a row. The object is the first cell's, and laps into the second."""
    settings = dict(
        in_channels=1, anchors=[(1, 1)], stride=10, split=dict(base=['a', 'b'], novel=['n'])
    )
    settings |= dict(side_task=dict(type='PrototypeTask', size=2)) | kwargs
    head = MODELS.build(dict(type='ZSYOLOHead', **settings))
    head.classes.stored_vectors = tensor([[2.0, 0], [0, 1]])
    truth = InstanceData(bboxes=tensor([[0.0, 0, 16, 10]]), labels=tensor([0]))
    semantics, logits = tensor([[[3.0, 4], [1, 1], [-5, 12]]]), tensor([[3.0, 1, 0.25]]).log()
    losses = head.loss_by_feat(
        torch.zeros(1, 3, 4), semantics, logits, [(1, 3)], [truth], [dict(img_shape=(10, 30))]
    )
    return {name: loss.item() for name, loss in losses.items()}


def test_the_three_losses():
    assert three_cell_losses() == approx(
        dict(
            loss_location=(0.5 - 0.8) ** 2 + log(1.6) ** 2,
            loss_semantic=5 * (0.6 - 1) ** 2 + (12 / 13) ** 2,
            loss_confidence=5 * (0.75 - 1) ** 2 + 0.5**2 + 0.2**2,
        )
    )


def test_the_losses_of_the_variants():
    spared = three_cell_losses(neg_iou_thr=0.29)  # the second box has an IoU of 0.3
    assert spared['loss_confidence'] == approx(5 * (0.75 - 1) ** 2 + 0.2**2)
    darknet = three_cell_losses(background_iou=0.6, confidence_target='iou')
    assert darknet['loss_confidence'] == approx(5 * (0.75 - 10 / 16) ** 2 + 0.5**2 + 0.2**2)
    focal = three_cell_losses(loss_confidence=dict(type='FocalConfidenceLoss'))
    assert focal['loss_confidence'] == approx(
        -5 * 0.25 * 0.25**2 * log(0.75) - 0.75 * (0.5**2 * log(0.5) + 0.2**2 * log(0.8))
    )
    wrong = 1 / (1 + np.exp(-1))
    assert three_cell_losses(side_task=dict(type='ClassTask'))['loss_semantic'] == approx(
        5 * 2 * wrong**2
    )
    assert 'loss_semantic' not in three_cell_losses(side_task=None, confidence_inputs=['visual'])


def test_the_losses_for_naming():
    pull, push = 5 * (0.6 - 1) ** 2, (12 / 13) ** 2
    poor_box = dict(background_iou=0.5)  # the second, whose cosines are both the root of a half
    assert three_cell_losses(**poor_box)['loss_semantic'] == approx(pull + push + 0.5)
    assert three_cell_losses(**poor_box, no_prototype_iou=0)['loss_semantic'] == approx(pull + push)
    task = dict(type='PrototypeTask', size=2)
    contrasted = three_cell_losses(side_task=dict(task, contrast=2))['loss_semantic']
    assert contrasted == approx(pull + push + 5 * 2 * log(1 + np.exp(8 - 6)))
    # Less their mean, the prototypes point along (1, -1) and (-1, 1).
    centred = three_cell_losses(side_task=dict(task, centred=True))['loss_semantic']
    assert centred == approx(5 * (-0.2 / 2**0.5 - 1) ** 2 + (17 / 13) ** 2 / 2)


def test_a_poor_anchor_on_an_object_is_negative_but_no_semantic_background():
    cfg = load_config(CONFIGS / 'zsyolo/zsretina_r50-fpn_voc_10-10-1.py').model
    anchors = dict(type='AnchorGenerator', scales=[1], ratios=[1.0], strides=[10])
    settings = dict(anchor_generator=anchors, train_cfg=cfg.train_cfg, stacked_convs=0)
    head = MODELS.build({**cfg.bbox_head, **settings, 'prototypes': dict(type='RandomVectors')})
    # Four anchors in a row: the object fits the first, and laps into the second.
    truth = InstanceData(bboxes=tensor([[-5.0, -5, 8, 5]]), labels=head.classes.base_labels[:1])
    semantics, logits = torch.ones(1, 4, 64).requires_grad_(), torch.zeros(1, 4).requires_grad_()
    meta = dict(img_shape=(10, 40), pad_shape=(10, 40))
    losses = head.loss_by_feat(torch.zeros(1, 4, 4), semantics, logits, [(1, 4)], [truth], [meta])
    sum(losses.values()).backward()
    assert (logits.grad[0] > 0).tolist() == [False, True, True, True]
    assert semantics.grad[0].any(dim=1).tolist() == [True, False, True, True]


@pytest.mark.parametrize(
    ('variant', 'width'),
    [('ZS-YOLO', 1364), ('visual only', 1044), ('semantic only', 340), ('YOLOv2', 1024)],
)
def test_what_the_confidence_reads(variant, width):
    options = load_config(CONFIGS / 'zsyolo/studies/_variants.py').variants[variant].to_dict()
    head = MODELS.build(
        load_config(CONFIGS / 'zsyolo/zsyolo_darknet19_voc_10-10-1.py', options).model.bbox_head
    )
    assert head.branches[0].confidence.in_channels == width
    assert head([torch.zeros(1, 1024, 13, 13)])[2].shape == (1, 845)


def test_the_head_trains_on_a_stock_backbone(zsyolo_file):
    resnet = {
        'model.data_preprocessor': dict(type='DetDataPreprocessor', pad_size_divisor=32),
        'model.backbone': dict(_delete_=True, type='ResNet', depth=18),
        'model.neck': None,
        'model.bbox_head': dict(in_channels=512, stride=32),
    }
    cfg = load_config(zsyolo_file, resnet)
    model = new_model(cfg)
    model.parse_losses(losses_of(model, batch_of(cfg.train_dataloader.dataset, [0, 1])))[
        0
    ].backward()
    assert model.backbone.conv1.weight.grad.any()


def test_photos_with_no_objects_train(zsyolo_file):
    cfg = load_config(zsyolo_file)
    data = batch_of(cfg.train_dataloader.dataset, [0, 1])
    for sample in data['data_samples']:
        sample.gt_instances = sample.gt_instances[:0]
    losses = losses_of(new_model(cfg), data)
    assert losses['loss_location'] == 0 < losses['loss_confidence']


def test_training_reads_no_vector_of_an_unseen_class(zsyolo_file, tmp_path):
    def trained(names):
        (tmp_path / 'names.txt').write_text('\n'.join(names))
        np.savetxt(tmp_path / 'table.txt', np.random.default_rng(0).random((len(names), 8)))
        table = dict(
            type='TableVectors',
            file=str(tmp_path / 'table.txt'),
            names_file=str(tmp_path / 'names.txt'),
        )
        reduced = dict(_delete_=True, type='ReducedWordVectors', words=table, attributes=table)
        options = {'model.bbox_head.prototypes': reduced, 'model.bbox_head.side_task.size': 5}
        return weights(
            train(load_config(zsyolo_file, options, tmp_path / str(len(names)))).checkpoint
        )

    seen = ['ball', 'box', 'tree', 'sun', 'egg']
    assert not changed_keys(trained(seen), trained([*seen, 'star', 'kite']))


def test_it_finds_objects_of_unseen_classes(trained_zsyolo):
    assert trained_zsyolo.metrics['zero_shot/seen/AP'] > 75
    assert trained_zsyolo.metrics['zero_shot/mix/AP'] > 75


def test_names_given_at_test_time(zsyolo_file, trained_zsyolo):
    cfg = load_config(zsyolo_file)
    model = load_model(cfg, trained_zsyolo.checkpoint)
    own = model.bbox_head.classes.source
    model.bbox_head.classes.source = lambda names: own([{'orb': found}.get(n, n) for n in names])

    def names():
        with torch.no_grad():
            samples = model.test_step(batch_of(cfg.test_dataloader.dataset, range(10)))
        best = [s.pred_instances[:1] for s in samples]
        return [(one.label_names[0], int(one.labels)) for one in best]

    before = names()
    found = before[0][0]
    model.set_names([*(name for name in reversed(model.split.base) if name != found), 'orb'])
    assert names() == [('orb', 7) if name == found else (name, label) for name, label in before]


def test_the_classifier_names_a_class_it_never_saw():
    prototypes = tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]])
    torch.manual_seed(0)
    looks, labels = prototypes @ torch.randn(3, 50), torch.arange(3).repeat(20)
    classifier = EmbeddingClassifier()
    with pytest.raises(AnyShotError, match='no zero-shot classifier'):
        classifier(looks)
    classifier.fit(looks[labels] + 0.1 * torch.randn(60, 50), labels, prototypes[:3])
    assert (classifier(looks) @ torch.nn.functional.normalize(prototypes).T).argmax(1).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_a_wrong_prototype_size_says_the_right_one(zsyolo_file):
    cfg = load_config(zsyolo_file, {'model.bbox_head.side_task.size': 3})
    with pytest.raises(AnyShotError, match='Set it to 8'):
        losses_of(new_model(cfg), batch_of(cfg.train_dataloader.dataset, [0]))
