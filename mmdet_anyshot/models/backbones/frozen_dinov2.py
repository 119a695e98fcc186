"""A DINOv2 that never trains, so its features can be computed once.

Shapes: B photos, H x W tokens, L layers of D channels.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from mmdet.registry import MODELS, TASK_UTILS
from torch import Tensor, nn

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.encoder import Encoder


@MODELS.register_module()
class FrozenDINOv2(nn.Module):
    """An ``Encoder`` as a backbone, for what ``PhotoListPreprocessor`` passes.

    The network stays out of ``state_dict``. ``cache`` is the config of a ``FeatureCache``, or None
    to compute every time; the other arguments are the encoder's.
    """

    weights_digest: Tensor

    def __init__(
        self,
        *,
        model_name: str = 'facebook/dinov2-small',
        layers: Sequence[int] = (12,),
        cache: dict | None = None,
        precision: str = 'auto',
    ) -> None:
        super().__init__()
        store = TASK_UTILS.build(cache) if cache else None
        self._encoder = Encoder(model_name, tuple(layers), precision, torch.device('cpu'), store)
        self.patch_size, self.channels = map(
            self._encoder.settings.get, ('patch_size', 'hidden_size')
        )
        digest = torch.tensor(list(self._encoder.digest), dtype=torch.uint8)
        self.register_buffer('weights_digest', digest)

    @property
    def encoder(self) -> Encoder:
        """It follows this module from device to device."""
        if self._encoder.device != self.weights_digest.device:
            self._encoder = replace(self._encoder, device=self.weights_digest.device)
        return self._encoder

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        stored = state_dict.get(f'{prefix}weights_digest')
        if stored is not None and bytes(stored.tolist()) != self.encoder.digest:
            raise AnyShotError(
                'The checkpoint was trained on other backbone weights than '
                f'{self.encoder.model_name!r}. Set model.backbone.model_name to the model that it '
                'was trained on.'
            )
        super()._load_from_state_dict(state_dict, prefix, *args)

    def token_grid(self, photo: Tensor) -> Tensor:
        """(H, W, L, D) in float32, of one photo's pixels or of its tokens from ``LoadTokens``."""
        tokens = photo if photo.is_floating_point() else self.encoder(photo)
        return tokens.to(self.encoder.device).float()

    def forward(self, photos: Sequence[Tensor]) -> tuple[Tensor]:
        """One (B, L x D, H, W) map, padded with zeros at the right and the bottom."""
        maps = [self.token_grid(photo).flatten(2) for photo in photos]
        shape = (max(sizes) for sizes in zip(*(m.shape for m in maps), strict=True))
        batch = maps[0].new_zeros(len(maps), *shape)
        for padded, token_map in zip(batch, maps, strict=True):
            padded[: token_map.shape[0], : token_map.shape[1]] = token_map
        return (batch.permute(0, 3, 1, 2),)
