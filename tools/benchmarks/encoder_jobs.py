"""The first step of a cold ``fit``: from a folder of photos to tokens, loading included."""

import tempfile
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from benchmarks.measuring import timed
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.apis.anyshot.encoding import encode_photos
from mmdet_anyshot.apis.anyshot.fit_stages import fit_config
from mmdet_anyshot.collection.collection import read_collection
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.compat.device import has_fast_bf16
from mmdet_anyshot.features import FeatureCache
from mmdet_anyshot.features.dinov2 import IMAGENET_MEAN, IMAGENET_STD
from mmdet_anyshot.features.encoded import view_pixels
from mmdet_anyshot.features.views import View
from mmdet_anyshot.hub import model_file


def ours(folder: Path, tags: Path) -> float:
    base, collection = Detector('base'), read_collection(folder, tags)
    with tempfile.TemporaryDirectory() as scratch:
        encoder = replace(base.model.backbone.encoder, store=FeatureCache(scratch))
        cfg, pictures = fit_config(base, 0, 'normal', None), Path(scratch, 'pictures')
        return timed(lambda: encode_photos(collection, encoder, cfg, pictures))


def first_release(folder: Path) -> float:
    """A stand-in for release 0.3.0, which needs older libraries: its pass, less its cache."""
    base = Detector('base')
    encoder = base.model.backbone.encoder
    dtype = torch.bfloat16 if has_fast_bf16(encoder.device) else torch.float32
    mean, std = (torch.tensor(v)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_STD))

    @torch.no_grad()
    def encode() -> None:
        weights = model_file(encoder.model_name, 'model.safetensors').parent
        network = transformers.Dinov2Model.from_pretrained(weights).to(encoder.device, dtype)
        for path in sorted(folder.iterdir()):
            image, size = read_photo(path, base.pixels)
            pixels = view_pixels(image, View.whole(size), base.description.tokens, encoder)
            normalised = ((pixels - mean) / std).to(encoder.device, dtype)
            states = network(normalised[None], output_hidden_states=True).hidden_states
            for layer in encoder.layers:
                network.layernorm(states[layer][0, 1:]).half().cpu()

    return timed(encode)
