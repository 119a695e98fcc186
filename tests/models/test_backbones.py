import numpy as np
import pytest
import timm
import torch
from helpers import CONFIGS
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from transformers import Dinov2Model

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.errors import AnyShotError

TRUNK = 19_831_776  # darknet19_448.conv.23 is 79,327,120 bytes, of which 16 are its header


def darknet_file(path, count, version=(0, 1)):
    header = np.array([*version, 0, 0, 0][: 4 if version == (0, 1) else 5], '<i4')
    path.write_bytes(header.tobytes() + (np.arange(count) % 4093).astype('<f4').tobytes())
    return dict(type='Darknet19', weights=str(path))


@pytest.mark.parametrize(('count', 'version'), [(TRUNK, (0, 1)), (TRUNK + 1_025_000, (0, 2))])
def test_darknet_weights_load_in_file_order(tmp_path, count, version):
    network = MODELS.build(darknet_file(tmp_path / 'weights', count, version))
    network.init_weights()
    first = network.stages[0][0]
    starts = (
        first.bn.bias,
        first.bn.weight,
        first.bn.running_mean,
        first.bn.running_var,
        first.conv.weight,
    )
    assert [tensor.flatten()[0].item() for tensor in starts] == [0, 32, 64, 96, 128]
    assert first.conv.weight[1, 2, 0, 1] == 128 + 27 + 18 + 1
    assert network.stages[-1][-1].conv.weight.flatten()[-1] == (TRUNK - 1) % 4093


@pytest.mark.parametrize('count', [0, TRUNK - 1, TRUNK + 1])
def test_a_truncated_or_foreign_darknet_file_is_refused(tmp_path, count):
    with pytest.raises(AnyShotError, match='cut short or for another network'):
        MODELS.build(darknet_file(tmp_path / 'weights', count)).init_weights()


def test_darknet_gives_the_papers_feature():
    maps = MODELS.build(dict(type='Darknet19'))(torch.zeros(1, 3, 96, 64))
    neck = MODELS.build(dict(type='PassthroughNeck'))
    assert (neck(maps)[0].shape, neck.join.conv.in_channels) == ((1, 1024, 3, 2), 1280)


def as_trained(reference, rgb):
    config = reference.pretrained_cfg
    mean, std = (torch.tensor(config[key])[:, None, None] for key in ('mean', 'std'))
    return ((rgb / 255 - mean) / std)[None]


@torch.no_grad()
def test_resnet_features_equal_those_of_the_weights_own_library():
    model = load_config(CONFIGS / 'unit/unit_r50_coco_k0.py').model
    backbone, res5 = (MODELS.build(part) for part in (model.backbone, model.roi_head.shared_head))
    for part in (backbone, res5):
        part.init_weights()
        part.eval()
    rgb = torch.randint(256, (3, 64, 64), dtype=torch.uint8)
    loaded = dict(inputs=[rgb.flip(0)], data_samples=[DetDataSample()])
    ours = res5(backbone(MODELS.build(model.data_preprocessor)(loaded)['inputs'])[0])
    reference = timm.create_model('resnet50.tv_in1k', pretrained=True).eval()
    torch.testing.assert_close(
        ours, reference.forward_features(as_trained(reference, rgb)), atol=1e-3, rtol=1e-3
    )


@torch.no_grad()
def test_library_layers_carry_the_librarys_weights():
    layers = ['conv1', 'bn1', 'act1', 'maxpool', 'layer1', 'layer2', 'layer3', 'layer4']
    ours = MODELS.build(
        dict(type='LibraryBackbone', model_name='timm/resnet18.a1_in1k', layers=layers)
    )
    ours.init_weights()
    reference, x = (
        timm.create_model('resnet18.a1_in1k', pretrained=True).eval(),
        torch.randn(1, 3, 64, 64),
    )
    torch.testing.assert_close(ours.train()(x)[0], reference.forward_features(x))


@torch.no_grad()
def test_frozen_tokens_are_dinov2s_own(backbone):
    rgb = torch.randint(256, (3, 28, 42), dtype=torch.uint8)
    settings = dict(type='FrozenDINOv2', model_name=str(backbone), layers=(1,), precision='float32')
    loaded = dict(inputs=[rgb.flip(0)], data_samples=[DetDataSample()])
    (ours,) = MODELS.build(settings)(
        MODELS.build(dict(type='PhotoListPreprocessor'))(loaded)['inputs']
    )
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    tokens = Dinov2Model.from_pretrained(backbone)(
        ((rgb / 255 - mean) / std)[None]
    ).last_hidden_state
    torch.testing.assert_close(ours[0, :, 1, 0], tokens[0, 1 + 3], atol=3e-3, rtol=0)
