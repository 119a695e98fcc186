import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import get_sample_data
from PIL import Image
from torch.nn import functional as F
from transformers import Dinov2Config, Dinov2Model

from mmdet_anyshot.compat.device import processor_has
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.backends import choose_backend
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.features.int8 import Int8Linear, fused_attention

CPU = torch.device('cpu')
on_x86 = pytest.mark.skipif(not processor_has('avx2'), reason='int8 needs AVX2')
FLOATS = [torch.float32, torch.bfloat16][: 1 + processor_has('avx512_bf16')]


def photo(width, height):
    image = Image.open(get_sample_data('grace_hopper.jpg', False)).resize((width, height))
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


@pytest.mark.parametrize('variant', [{}, dict(use_swiglu_ffn=True), dict(qkv_bias=False)])
@pytest.mark.parametrize('size', [(70, 70), (42, 98), (17, 30)])
@torch.no_grad()
def test_float32_is_transformers_own_network(variant, size, tmp_path):
    torch.manual_seed(0)
    sizes = dict(hidden_size=24, num_hidden_layers=3, num_attention_heads=2, image_size=70)
    reference = Dinov2Model(Dinov2Config(**sizes, **variant)).eval()
    for weight in reference.parameters():
        weight += 0.2 * torch.randn_like(weight)
    reference.save_pretrained(tmp_path)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    states = reference(((photo(*size) / 255 - mean) / std)[None], output_hidden_states=True)
    expected = [reference.layernorm(states.hidden_states[layer][0, 1:]) for layer in (3, 0, 2)]
    tokens = Encoder(str(tmp_path), (), 'float32', CPU).network(photo(*size), (3, 0, 2))
    assert tokens.shape[:2] == (size[1] // 14, size[0] // 14)
    torch.testing.assert_close(tokens.flatten(0, 1), torch.stack(expected, 1), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ('features', 'name'),
    [
        ('avx2 avx512_vnni avx512_bf16', 'int8 and torch.bfloat16'),
        ('avx2 avx_vnni', 'int8 and torch.float32'),
        ('avx2', 'int8 without VNNI and torch.float32'),
        ('neon', 'torch.float32'),
    ],
)
def test_auto_follows_the_processor(features, name, monkeypatch):
    monkeypatch.setattr('torch.cpu.get_capabilities', lambda: dict.fromkeys(features.split(), True))
    monkeypatch.setattr('torch.backends.mkldnn.is_available', lambda: True)
    assert choose_backend('auto', CPU).name == name
    assert choose_backend('float32', CPU).name == 'torch.float32'


@pytest.mark.parametrize(('major', 'name'), [(7, 'torch.float32'), (9, 'torch.bfloat16')])
def test_a_gpu_never_gets_int8(major, name, monkeypatch):
    monkeypatch.setattr('torch.cuda.get_device_capability', lambda _: (major, 0))
    assert choose_backend('auto', torch.device('cuda')).name == name
    with pytest.raises(AnyShotError, match='x86 processor'):
        choose_backend('int8', torch.device('cuda'))


def test_a_wrong_precision_layer_or_network_is_named(backbone, tmp_path):
    with pytest.raises(AnyShotError, match="'fp16'; use one of"):
        Encoder(str(backbone), (1,), 'fp16', CPU)(photo(14, 14))
    with pytest.raises(AnyShotError, match='from 0 to 1'):
        Encoder(str(backbone), (2,), 'auto', CPU)(photo(14, 14))
    (tmp_path / 'config.json').write_bytes((backbone / 'config.json').read_bytes())
    safetensors.torch.save_file({'fc.weight': torch.ones(1)}, tmp_path / 'model.safetensors')
    with pytest.raises(AnyShotError, match='holds no DINOv2'):
        Encoder(str(tmp_path), (1,), 'auto', CPU)(photo(14, 14))


@on_x86
@pytest.mark.parametrize('dtype', FLOATS)
@given(seed=st.integers(0, 999), size=st.sampled_from([0, 1e-3, 1, 1e3]), after_gelu=st.booleans())
def test_an_int8_layer_clips_nothing_past_its_calibration(dtype, seed, size, after_gelu):
    torch.manual_seed(seed)
    weight, bias = torch.randn(32, 64), torch.randn(32) * size
    layer = Int8Linear(weight, bias, dtype=dtype, vnni=False, after_gelu=after_gelu)
    layer(torch.randn(20, 64).to(dtype))
    x = (torch.randn(20, 64) + seed % 3 - 1) * size
    x = (F.gelu(x) if after_gelu else x).to(dtype)
    expected = x.double() @ weight.double().T + bias
    floor = 0.05 if after_gelu else 1e-9  # the range then always reaches GELU's minimum
    assert (layer(x) - expected).abs().max() <= 0.05 * expected.abs().max() + floor


@on_x86
def test_large_neighbouring_weights_do_not_saturate_without_vnni():
    layer = Int8Linear(torch.ones(16, 64), torch.zeros(16), dtype=torch.float32, vnni=False)
    assert layer(torch.ones(1, 64))[0].tolist() == pytest.approx([64] * 16, rel=0.01)


@on_x86
@pytest.mark.parametrize('dtype', FLOATS)
@pytest.mark.parametrize('tokens', [1, 50, 1030])
def test_fused_attention_is_softmax_for_flat_and_sharp_heads(dtype, tokens):
    torch.manual_seed(0)
    queries, keys, values = torch.randint(-8, 9, (3, 4, tokens, 16)) / 4
    queries *= torch.tensor([0, 1, 8, 64])[:, None, None]
    keys[:, ::16] = 0  # their mean then has no rounding to magnify
    keys += 16
    expected = (queries.double() @ keys.double().mT / 4).softmax(dim=2) @ values.double()
    attended = fused_attention(*(part.to(dtype) for part in (queries, keys, values)))
    torch.testing.assert_close(attended.double(), expected, atol=0.03, rtol=0)


@on_x86
@pytest.mark.parametrize('hidden', [(), ('avx512_bf16', 'avx512_vnni', 'avx_vnni')])
def test_int8_tokens_of_the_real_network_are_near_the_exact_ones(hidden, monkeypatch):
    offered = dict(torch.cpu.get_capabilities()) | dict.fromkeys(hidden, False)
    monkeypatch.setattr('torch.cpu.get_capabilities', lambda: offered)
    black = torch.zeros(3, 56, 56, dtype=torch.uint8)
    exact, fast = (Encoder('facebook/dinov2-small', (9, 12), p, CPU) for p in ('float32', 'int8'))
    for pixels, least in ((photo(196, 224), 0.98), (black, 0.95)):
        cosines = F.cosine_similarity(exact(pixels).float(), fast(pixels).float(), dim=3)
        assert cosines.mean() > least


def test_threads_and_copies_give_the_same_tokens(backbone):
    encoder = Encoder(str(backbone), (1,), 'auto', CPU)
    photos = [photo(14 * columns, 56) for columns in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(encoder, photos))
    Encoder(str(backbone), (1,), 'float32', CPU)(photos[0])  # so that the copies load it afresh
    for other in (copy.deepcopy(encoder), pickle.loads(pickle.dumps(encoder))):
        assert all(map(torch.equal, together[::-1], map(other, photos[::-1]), strict=True))
