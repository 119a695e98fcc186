import pytest
import torch
from mmdet.registry import MODELS
from transformers import Dinov2Model

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.files import atomic_path

PHOTO = torch.arange(3 * 28 * 42).reshape(3, 28, 42).to(torch.uint8)


@pytest.fixture
def computed():
    return []


@pytest.fixture
def frozen(backbone, tmp_path, computed, monkeypatch):
    compute = Encoder.compute
    monkeypatch.setattr(Encoder, 'compute', lambda *given: computed.append(1) or compute(*given))

    def make(**changes):
        settings = dict(model_name=str(backbone), layers=(1,), precision='float32') | changes
        cache = dict(type='FeatureCache', root=str(tmp_path / 'cache'))
        return MODELS.build(dict(type='FrozenDINOv2', cache=cache, **settings))

    return make


@pytest.fixture
def other_backbone(backbone, tmp_path):
    network = Dinov2Model.from_pretrained(backbone)
    network.layernorm.bias.data += 1
    network.save_pretrained(tmp_path / 'other')
    return str(tmp_path / 'other')


def test_a_photo_is_computed_once(frozen, computed):
    assert torch.equal(frozen()([PHOTO])[0], frozen()([PHOTO.clone()])[0])
    assert len(computed) == 1


def test_content_size_weights_layer_and_precision_all_key_the_cache(
    frozen, computed, other_backbone
):
    edited = PHOTO.clone()
    edited[0, 0, 0] += 1
    frozen()([PHOTO, edited, PHOTO.reshape(3, 42, 28)])
    for changes in (dict(model_name=other_backbone), dict(layers=(0,)), dict(precision='bfloat16')):
        frozen(**changes)([PHOTO])
    assert len(computed) == 6


@pytest.mark.parametrize('kept', [0, 5, 500])
def test_a_truncated_entry_is_computed_again(frozen, computed, tmp_path, kept):
    whole = frozen()([PHOTO])[0]
    (entry,) = (tmp_path / 'cache').rglob('*.safetensors')
    entry.write_bytes(entry.read_bytes()[:kept])
    assert torch.equal(frozen()([PHOTO, PHOTO])[0][:1], whole)
    assert len(computed) == 2


def test_heads_are_refused_on_other_backbone_weights(frozen, other_backbone):
    with pytest.raises(AnyShotError, match='other backbone weights'):
        frozen(model_name=other_backbone).load_state_dict(frozen().state_dict())


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (tmp_path / 'file').write_text('old')
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / 'file') as scratch:
        scratch.write_text('half')
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ['old']
