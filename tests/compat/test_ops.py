"""mmcv's ops without its compiled extension, and the stock models that need them."""

import math
import sys
from pathlib import Path
from types import ModuleType

import mmcv.ops
import mmdet
import pytest
import torch
from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss, sigmoid_focal_loss
from mmdet.registry import MODELS
from mmdet.testing import demo_mm_inputs
from mmengine import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import OptimWrapper
from torch.nn import functional as F

from mmdet_anyshot.compat import ops

STOCK = Path(mmdet.__file__).parent / '.mim/configs'


def shrink(node):
    """Few RoIs and queries, no download, and no score too low."""
    small = dict(init_cfg=None, score_thr=0, num=8, max_per_img=8, num_queries=20)
    if isinstance(node, dict):
        node.update({key: value for key, value in small.items() if key in node})
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        shrink(child)


@pytest.mark.parametrize(('offset', 'kept'), [(0, [1, 0]), (1, [1])])
def test_nms(offset, kept):
    boxes = torch.tensor([[0.0, 0, 1, 1], [0, 0, 1, 2.5]])  # IoU 0.4, or 4/7 with the extra pixel
    assert mmcv.ops.nms(boxes, torch.tensor([0.1, 0.9]), 0.5, offset)[1].tolist() == kept


@pytest.mark.parametrize(('layer', 'expected'), [('RoIAlign', [2.5, 4.5]), ('RoIPool', [4, 6])])
def test_roi_layers_and_their_gradients(layer, expected):
    ramp = torch.arange(8.0).repeat(1, 1, 8, 1).requires_grad_()
    pool = getattr(mmcv.ops, layer)((1, 2), spatial_scale=0.5)
    pooled = pool(ramp, torch.tensor([[0.0, 4, 4, 12, 12]]))
    pooled.sum().backward()
    assert (pooled.flatten().tolist(), ramp.grad.sum()) == (expected, 2)


def test_deformable_convolutions_read_where_their_offsets_point():
    torch.manual_seed(0)
    maps = torch.randn(1, 4, 9, 9)
    one_to_the_right = torch.tensor([0.0, 1]).repeat(2 * 9)[None, :, None, None].expand(1, -1, 4, 4)
    shifted = F.pad(maps[..., 1:], (0, 1))
    settings = dict(stride=2, groups=2, deform_groups=2)
    plain = mmcv.ops.DeformConv2d(4, 6, 3, **settings)
    expected = F.conv2d(shifted, plain.weight, stride=2, groups=2)
    torch.testing.assert_close(plain(maps, one_to_the_right), expected)
    modulated = mmcv.ops.ModulatedDeformConv2d(4, 6, 3, **settings)
    modulated.load_state_dict(dict(weight=plain.weight, bias=torch.ones(6)))
    halved = modulated(maps, one_to_the_right, torch.full((1, 18, 4, 4), 0.5))
    torch.testing.assert_close(halved, expected / 2 + 1)


def test_the_focal_loss_that_a_gpu_uses():
    logits, labels = torch.zeros(2, 2), torch.tensor([0, 2])
    # Each term is log(2) / 4, times 0.25 for the one positive and 0.75 for the three negatives.
    assert mmcv.ops.SigmoidFocalLoss(2, 0.25)(logits, labels) == pytest.approx(math.log(2) * 5 / 16)
    logits = torch.tensor([[0.3, -2.0], [1.5, 0.2]])
    on_a_cpu = py_sigmoid_focal_loss(logits, torch.tensor([[1, 0], [0, 0]]))
    torch.testing.assert_close(sigmoid_focal_loss(logits, labels), on_a_cpu)


def test_other_ops_say_that_they_need_full_mmcv():
    with pytest.raises(RuntimeError, match="'softnms' needs full mmcv"):
        mmcv.ops.soft_nms(torch.zeros(1, 4), torch.ones(1))


@pytest.mark.parametrize('imported', [True, False])
def test_a_compiled_extension_is_left_alone(imported, tmp_path, monkeypatch):
    (tmp_path / '_ext.py').touch()
    monkeypatch.setattr(mmcv, '__path__', [str(tmp_path), *mmcv.__path__])
    monkeypatch.delitem(sys.modules, ops.EXTENSION)
    if compiled := imported and ModuleType(ops.EXTENSION):
        monkeypatch.setitem(sys.modules, ops.EXTENSION, compiled)
    monkeypatch.setattr(mmcv.ops, 'roi_align', 'compiled')
    ops.supply_missing_ops()
    assert sys.modules.get(ops.EXTENSION, False) is compiled and mmcv.ops.roi_align == 'compiled'


@pytest.mark.parametrize(
    'name',
    [
        'faster_rcnn/faster-rcnn_r50_fpn_1x_coco',
        'mask_rcnn/mask-rcnn_r50_fpn_1x_coco',
        'cascade_rcnn/cascade-rcnn_r50_fpn_1x_coco',
        'retinanet/retinanet_r18_fpn_1x_coco',
        'dcn/faster-rcnn_r50-dconv-c3-c5_fpn_1x_coco',
        'dcnv2/faster-rcnn_r50-mdconv-c3-c5_fpn_1x_coco',
        'rtmdet/rtmdet_tiny_8xb32-300e_coco',
        'dino/dino-4scale_r50_8xb2-12e_coco',
    ],
)
def test_stock_models_take_a_step_and_predict(name):
    torch.manual_seed(0)
    cfg = Config.fromfile(STOCK / f'{name}.py').model
    shrink(cfg)
    model = revert_sync_batchnorm(MODELS.build(cfg))
    before = {key: weight.clone() for key, weight in model.backbone.named_parameters()}

    def batch():
        shapes = dict(image_shapes=[[3, 128, 128]] * 2, num_items=[2, 1])
        return demo_mm_inputs(2, **shapes, with_mask='mask' in name)

    optimizer = OptimWrapper(torch.optim.Adam(model.parameters(), lr=1e-6))
    assert model.train_step(batch(), optimizer)['loss'].isfinite()
    moved = [key for key, w in model.backbone.named_parameters() if not w.equal(before[key])]
    assert moved and any('conv_offset' in key for key in moved) == ('dcn' in name)
    for sample in model.eval().test_step(batch()):
        assert len(sample.pred_instances) and sample.pred_instances.bboxes.isfinite().all()
