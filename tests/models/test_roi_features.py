"""The short cut through RoIAlign and res5, against the stock modules that it stands for."""

import pytest
import torch
import torchvision
from mmcv.ops import RoIAlign
from mmdet.registry import MODELS

from mmdet_anyshot.models.unit.roi_features import roi_features
from mmdet_anyshot.models.unit.sparse_roi_align import sparse_roi_align
from mmdet_anyshot.models.unit.winograd import WinogradConv


def random_rois(count, seed):
    """In two photos of about 200 x 150 pixels: tiny, huge, partly outside, and with no area."""
    draw = torch.Generator().manual_seed(seed)
    corners = torch.rand(count, 2, generator=draw) * 260 - 50
    sizes = torch.rand(count, 2, generator=draw) ** 3 * 400
    sizes[0] = 0
    photos = torch.randint(2, (count, 1), generator=draw)
    return torch.cat([photos, corners, corners + sizes], dim=1)


@pytest.mark.parametrize('samples', [0, 2])
@pytest.mark.parametrize('step', [1, 2])
@pytest.mark.parametrize('seed', range(3))
def test_sparse_roi_align_is_torchvisions(samples, step, seed):
    level = torch.randn(2, 3, 19, 25, generator=torch.Generator().manual_seed(seed))
    rois, layer = random_rois(60, seed), RoIAlign((6, 5), 1 / 8, samples)
    expected = torchvision.ops.roi_align(level, rois, (6, 5), 1 / 8, samples, aligned=True)
    found = sparse_roi_align(level.permute(0, 2, 3, 1), rois, layer, step)
    torch.testing.assert_close(found, expected[..., ::step, ::step], atol=1e-4, rtol=0)


def test_rois_that_all_miss_the_map_give_zeros():
    rois = torch.tensor([[0.0, 900, 900, 950, 950]])
    found = sparse_roi_align(torch.ones(1, 4, 4, 3), rois, RoIAlign(2))
    assert torch.equal(found, torch.zeros(1, 3, 2, 2))


@pytest.mark.parametrize('size', [(7, 7), (1, 2), (5, 14)])
def test_winograd_is_the_plain_convolution(size):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(3, 64, *size), torch.randn(5, 64, 3, 3) / 24, torch.randn(5)
    expected = torch.nn.functional.conv2d(x, weight, bias, padding=1)
    torch.testing.assert_close(WinogradConv(weight, bias, size)(x), expected, atol=5e-5, rtol=0)


def stock_modules(**settings):
    torch.manual_seed(0)
    extractor = dict(
        type='SingleRoIExtractor',
        roi_layer=dict(type='RoIAlign', output_size=6, sampling_ratio=0),
        out_channels=256,
        featmap_strides=[16],
    )
    head = MODELS.build(dict(type='ResLayer', depth=50, stage=1, **settings))
    for name, values in head.state_dict().items():
        if values.dim() == 1:
            values.uniform_(*((0.5, 1.5) if name.endswith(('weight', 'var')) else (-0.3, 0.3)))
    head.train()
    return MODELS.build(extractor), head


@pytest.mark.parametrize(
    ('settings', 'short_cut'),
    [
        (dict(style='pytorch'), True),
        (dict(style='caffe'), True),
        (dict(stride=1, dilation=2), True),
        (dict(norm_eval=False), False),
        (dict(norm_cfg=dict(type='GN', num_groups=4)), False),
    ],
)
def test_features_and_gradients_are_those_of_the_stock_modules(settings, short_cut, monkeypatch):
    monkeypatch.setattr(f'{roi_features.__module__}._ROIS_AT_ONCE_ON_CPU', 8)
    extractor, head = stock_modules(**settings)
    level, rois = torch.randn(2, 256, 10, 13, requires_grad=True), random_rois(20, 0)
    expected = head(extractor([level], rois))
    parts = list(roi_features(extractor, head, [level], rois))
    assert (len(parts) > 1) == short_cut
    torch.testing.assert_close(torch.cat(parts), expected, atol=1e-4, rtol=1e-4)
    inputs = [level, *head.parameters()]
    slopes = (torch.autograd.grad(y.square().sum(), inputs) for y in (torch.cat(parts), expected))
    for found, wanted in zip(*slopes, strict=True):
        assert (found - wanted).norm() <= 2e-3 * wanted.norm()
