"""Views whose tokens lie in the store, so that their photos need no second decoding."""

from dataclasses import dataclass
from pathlib import Path

import mmcv
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor

from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.features.encoder import Encoder, fingerprint
from mmdet_anyshot.features.views import Size, View, token_resize
from mmdet_anyshot.files import atomic_path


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
    ``picture`` is a JPEG of what it saw.
    """

    path: str
    min_pixels: int
    view: View
    tokens: int
    size: Size
    fingerprint: str
    picture: str

    @classmethod
    def of(
        cls,
        path: str,
        min_pixels: int,
        view: View,
        tokens: int,
        image: Image.Image,
        encoder: Encoder,
        folder: Path,
    ) -> EncodedView:
        encoder(pixels := view_pixels(image, view, tokens, encoder))
        seen, content = Image.fromarray(pixels.permute(1, 2, 0).numpy()), fingerprint(pixels)
        with atomic_path(picture := folder / f'{content[-32:]}.jpg') as scratch:
            seen.save(scratch, 'JPEG', quality=95, subsampling=0)
        return cls(path, min_pixels, view, tokens, seen.size, content, str(picture))

    def pixels(self) -> Tensor:
        with Image.open(self.picture) as image:
            return pil_to_tensor(image)

    def load(self, encoder: Encoder) -> Tensor:
        if (tokens := encoder.stored(self.fingerprint)) is not None:
            return tokens
        image, _ = read_photo(self.path, self.min_pixels)  # the store is off, or too small
        return encoder(view_pixels(image, self.view, self.tokens, encoder))
