"""Views whose tokens lie in the store, so that their photos need no second decoding."""

from dataclasses import dataclass

import mmcv
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.features.encoder import Encoder, fingerprint
from mmdet_anyshot.features.views import Size, View, token_resize


def view_pixels(image: Image.Image, view: View, tokens: int, encoder: Encoder) -> Tensor:
    """RGB (3, height, width), as ``ResizeToTokens`` makes them."""
    part = view.cut(image)
    size, interpolation = token_resize(part.size, tokens, encoder.settings['patch_size'])
    pixels = mmcv.imresize(np.asarray(part), size, interpolation=interpolation)
    return torch.from_numpy(pixels).permute(2, 0, 1)


@dataclass(frozen=True)
class EncodedView:
    """``view`` of the photo at ``path``, which was decoded with ``min_pixels``.

    The encoder saw it at ``size``, which is about ``tokens`` patches, with this ``fingerprint``.
    """

    path: str
    min_pixels: int
    view: View
    tokens: int
    size: Size
    fingerprint: str

    @classmethod
    def of(
        cls,
        path: str,
        min_pixels: int,
        view: View,
        tokens: int,
        image: Image.Image,
        encoder: Encoder,
    ) -> EncodedView:
        encoder(pixels := view_pixels(image, view, tokens, encoder))
        size = pixels.shape[2], pixels.shape[1]
        return cls(path, min_pixels, view, tokens, size, fingerprint(pixels))

    def load(self, encoder: Encoder) -> Tensor:
        if (tokens := encoder.stored(self.fingerprint)) is not None:
            return tokens
        image, _ = read_photo(self.path, self.min_pixels)  # the store is off, or too small
        return encoder(view_pixels(image, self.view, self.tokens, encoder))
