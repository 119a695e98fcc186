import numpy as np
import pytest
import torch
from helpers import batch_of, edited_json, losses_of, new_model
from mmengine.optim import OptimWrapper
from mmengine.structures import InstanceData
from pycocotools import mask as rle

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.inference import load_model
from mmdet_anyshot.errors import AnyShotError

WEAK = {'loss_mil', 'loss_refine', 'loss_absence'}
BOXED = {'loss_rpn_quality', 'loss_rpn_bbox', 'loss_cls', 'loss_bbox', 'loss_mask'}


def batch(cfg, kind, indices=(0, 1)):
    return batch_of({**cfg.train_dataloader.dataset, 'type': kind}, indices)


def step(model, data):
    before = [weight.clone() for weight in model.parameters()]
    logged = model.train().train_step(
        data, OptimWrapper(torch.optim.SGD(model.parameters(), lr=0.01))
    )
    assert all(weight.isfinite().all() for weight in model.parameters())
    return logged, any(
        not torch.equal(a, b) for a, b in zip(before, model.parameters(), strict=True)
    )


@pytest.mark.parametrize(
    ('kind', 'terms'),
    [('TagsDataset', WEAK), ('BaseBoxesDataset', BOXED), ('BoxesAndTagsDataset', WEAK | BOXED)],
)
def test_batches_with_no_boxes_or_no_tags_train(unit, kind, terms):
    logged, moved = step(new_model(unit()), batch(unit(), kind))
    assert moved and {name for name in logged if name.startswith('loss_')} == terms


@pytest.mark.parametrize('partial', [False, True])
def test_photos_with_no_objects_train(unit, partial):
    data = batch(unit(), 'TagsDataset')
    for sample in data['data_samples']:
        sample.set_metainfo(dict(boxed=True))
        sample.gt_instances.set_metainfo(dict(partial=partial))
        sample.tags = torch.zeros_like(sample.tags)
    logged, moved = step(new_model(unit()), data)
    assert moved and (logged['loss_rpn_quality'] == 0) == partial


def test_alpha_weighs_the_weak_loss_alone(unit):
    def terms(alpha):
        return losses_of(
            new_model(unit({'model.alpha': alpha})), batch(unit(), 'BoxesAndTagsDataset')
        )

    one, three = terms(1), terms(3)
    for name in WEAK | BOXED:
        assert three[name].item() == pytest.approx(one[name].item() * (3 if name in WEAK else 1))


@pytest.mark.parametrize(
    ('kind', 'spared'), [('BaseBoxesDataset', 'weak_head'), ('TagsDataset', 'rpn_head')]
)
def test_each_loss_spares_the_others_heads(unit, kind, spared):
    model = new_model(unit())
    model.parse_losses(losses_of(model, batch(unit(), kind)))[0].backward()
    assert {w.grad is None for name, w in model.named_parameters() if spared in name} == {True}


def test_novel_boxes_and_foreign_data_are_refused(unit):
    cfg = unit()
    with pytest.raises(AnyShotError, match="boxes of the novel class 'star', 'kite'"):
        losses_of(new_model(cfg), batch(cfg, 'SplitDataset', range(20)))
    stock = {
        **cfg.train_dataloader.dataset.dataset,
        'pipeline': cfg.train_dataloader.dataset.pipeline,
    }
    with pytest.raises(AnyShotError, match='only on the dataset wrappers'):
        losses_of(new_model(cfg), batch_of({**stock, 'metainfo': dict(classes=('ball',))}, [0]))
    cfg.train_dataloader.dataset.split = dict(base=['ball'], novel=['star'])
    with pytest.raises(
        AnyShotError, match=r"split of the data differs.*novel classes none against 'kite'"
    ):
        losses_of(new_model(cfg), batch(cfg, 'TagsDataset'))


def test_a_non_finite_loss_names_its_term(unit):
    model = new_model(unit())
    model.roi_head.weak_head.class_stream.bias.data[0] = torch.nan
    with pytest.raises(AnyShotError, match='not finite in loss_mil'):
        step(model, batch(unit(), 'TagsDataset'))


def test_polygons_and_both_kinds_of_rle_give_the_same_loss(unit, scenes, tmp_path):
    def encode(content, compressed):
        for item in content['annotations']:
            coded = rle.merge(rle.frPyObjects(item['segmentation'], 128, 160))
            edges = np.flatnonzero(np.diff(rle.decode(coded).flatten('F'), prepend=0, append=2))
            runs = coded['counts'].decode() if compressed else np.diff(edges, prepend=0).tolist()
            item['segmentation'] = dict(size=[128, 160], counts=runs)

    def loss(edit):
        file = edited_json(scenes / 'train.json', tmp_path / 'edited.json', edit)
        cfg = unit({'train_dataloader.dataset.dataset.ann_file': file})
        model = new_model(cfg)
        torch.nn.init.normal_(model.roi_head.mask_head.base_logits.weight)
        return losses_of(model, batch(cfg, 'BoxesAndTagsDataset', range(4)))['loss_mask'].item()

    def crowd(content):
        encode(content, compressed=False)
        for item in content['annotations']:
            item['iscrowd'] = 1

    polygons = loss(lambda content: None)
    assert polygons == loss(lambda c: encode(c, True)) == loss(lambda c: encode(c, False)) > 0
    assert loss(crowd) == 0


def test_a_photo_is_predicted_alike_in_any_batch(unit_file, trained_unit):
    cfg = load_config(unit_file)
    model = load_model(cfg, trained_unit.checkpoint)
    alone, padded = (batch_of(cfg.test_dataloader.dataset, indices) for indices in ([0], [0, 1]))
    padded['inputs'][1] = torch.zeros(3, 210, 196, dtype=torch.uint8)
    with torch.no_grad():
        first, second = (model.test_step(data)[0].pred_instances[:5] for data in (alone, padded))
    torch.testing.assert_close(first.bboxes, second.bboxes, atol=0.01, rtol=0)
    torch.testing.assert_close(first.borrowed.sum(dim=1), torch.ones(len(first)))


def test_no_proposals_give_no_detections(unit):
    data = batch_of(unit().test_dataloader.dataset, [0])
    data['data_samples'][0].proposals = InstanceData(
        bboxes=torch.zeros(0, 4), scores=torch.zeros(0)
    )
    with torch.no_grad():
        found = new_model(unit()).eval().test_step(data)[0].pred_instances
    assert (found.bboxes.shape, found.masks.shape) == ((0, 4), (0, 128, 160))
