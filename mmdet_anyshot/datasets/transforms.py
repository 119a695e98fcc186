"""Pipeline steps."""

import math

from mmdet.datasets.transforms import Resize
from mmdet.registry import TRANSFORMS


@TRANSFORMS.register_module()
class ResizeToTokens(Resize):
    """Resize to about ``tokens`` whole patches, so that every photo costs a ViT the same."""

    def __init__(self, tokens: int = 768, patch_size: int = 14) -> None:
        super().__init__(scale=(patch_size, patch_size), keep_ratio=False)
        self.tokens, self.patch_size = tokens, patch_size

    def transform(self, results: dict) -> dict:
        height, width = results['img'].shape[:2]
        zoom = math.sqrt(self.tokens / (height * width))
        self.scale = tuple(max(1, round(side * zoom)) * self.patch_size for side in (width, height))
        # Bilinear sampling would alias when it shrinks a large photo.
        self.interpolation = 'area' if math.prod(self.scale) < height * width else 'bilinear'
        return super().transform(results)
