import pytest
import torch
from helpers import CONFIGS, SPLIT
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.structures import InstanceData

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.config import finetune_stage

# On the object, a poor box of it (IoU 0.2), inside the crowd, and far from both.
REGIONS = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 2], [52, 52, 58, 58], [90, 0, 99, 9]])
CROWD = InstanceData(bboxes=torch.tensor([[50.0, 50, 80, 80]]))


def truth(partial, count=1):
    labels = torch.zeros(count, dtype=torch.long)
    return InstanceData(bboxes=REGIONS[:count], labels=labels, metainfo=dict(partial=partial))


def assigned(assigner, *args):
    return assigner.assign(InstanceData(priors=REGIONS), truth(*args), CROWD).gt_inds.tolist()


def assigners(cfg):
    with torch.device('meta'):
        model = MODELS.build(cfg.model)
    if cfg.model.type == 'UniT':
        return model.rpn_head.assigner, model.roi_head.bbox_assigner
    return (model.bbox_head.assigner,)


def test_stock_settings_spare_crowds_and_unboxed_objects(tmp_path):
    (tmp_path / 'own.py').write_text("_base_ = 'mmdet::_base_/models/faster-rcnn_r50_fpn.py'")
    unit = Config.fromfile(tmp_path / 'own.py')
    head = dict(type='SimilarityTransferBBoxHead', split=SPLIT)
    unit.merge_from_dict(
        dict(model=dict(type='UniT', roi_head=dict(type='UniTRoIHead', bbox_head=head)))
    )
    retina = load_config(CONFIGS / 'zsyolo/zsretina_r50-fpn_voc_10-10-1.py')
    for assigner in (*assigners(unit), *assigners(retina)):
        assert assigned(assigner, True) == [1, 0, -1, -1]
        assert assigned(assigner, False) == [1, 0, -1, 0]
        assert assigned(assigner, False, 0) == [0, 0, -1, 0]


@pytest.mark.parametrize('name', ['unit_r50_coco_k0', 'unit_r50-zsrpn_coco_k0'])
def test_the_papers_way_holds_for_its_base_stage_alone(name):
    cfg = load_config(CONFIGS / f'unit/{name}.py', {'finetune.shots': 1})
    for stage, far in ((cfg, 0), (finetune_stage(cfg, ''), -1)):
        assert [assigned(part, True) for part in assigners(stage)] == [[1, 0, -1, far]] * 2


@pytest.mark.parametrize(
    ('crowd', 'partial', 'taught'), [(False, False, [1, 2]), (True, False, [2]), (False, True, [])]
)
def test_the_yolo_head_teaches_no_background_there(crowd, partial, taught):
    head = MODELS.build(
        dict(
            type='ZSYOLOHead',
            in_channels=4,
            anchors=[(1, 1)],
            stride=10,
            split=SPLIT,
            confidence_inputs=['visual'],
        )
    )
    logits = torch.zeros(1, 3, requires_grad=True)  # a row of cells, with the object in the first
    ignored = InstanceData(bboxes=torch.tensor([[10.0, 0, 20, 10]]))[: int(crowd)]
    meta = dict(img_shape=(10, 30), pad_shape=(10, 30))
    outputs = (torch.zeros(1, 3, 4), torch.zeros(1, 3, 0), logits, [(1, 3)])
    head.loss_by_feat(*outputs, [truth(partial)], [meta], [ignored])['loss_confidence'].backward()
    assert (logits.grad[0] > 0).nonzero().flatten().tolist() == taught
