"""Pipeline steps."""

from functools import cached_property
from typing import Any

from mmcv.transforms import BaseTransform
from mmdet.datasets.transforms import Resize
from mmdet.registry import MODELS, TRANSFORMS
from mmdet.structures import DetDataSample
from mmengine.device import get_device

from mmdet_anyshot.features.views import token_resize


@TRANSFORMS.register_module()
class ResizeToTokens(BaseTransform):
    """Resize to about ``tokens`` whole patches, so that every photo costs a ViT the same."""

    def __init__(self, tokens: int = 768, patch_size: int = 14) -> None:
        self.tokens, self.patch_size = tokens, patch_size

    def transform(self, results: dict) -> dict:
        scale, method = token_resize(results['img'].shape[1::-1], self.tokens, self.patch_size)
        return Resize(scale=scale, interpolation=method)(results)


@TRANSFORMS.register_module()
class LoadTokens(BaseTransform):
    """Ends a pipeline: the input is the tokens of the record's ``encoded``, an ``EncodedView``.

    Args:
        backbone: The config of the ``FrozenDINOv2`` that encoded it.
        with_pixels: Whether the sample gets the view's ``pixels`` too.
    """

    def __init__(self, backbone: dict, with_pixels: bool = False) -> None:
        self.backbone, self.with_pixels = backbone, with_pixels
        self.pack = TRANSFORMS.build(dict(type='PackDetInputs', meta_keys=['partly_boxed']))

    @cached_property
    def encoder(self) -> Any:
        return MODELS.build(self.backbone).to(get_device()).encoder

    def transform(self, results: dict) -> dict[str, DetDataSample]:
        packed = self.pack(results)
        if self.with_pixels:
            packed['data_samples'].pixels = results['encoded'].pixels()
        return packed | {'inputs': results['encoded'].load(self.encoder)}
