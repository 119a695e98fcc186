"""What two methods share."""

from mmdet_anyshot.models.ops import (
    photo_list,
    predictors,
    token_extractors,
    token_tower,
    transfer_mask_head,
)

__all__ = ['photo_list', 'predictors', 'token_extractors', 'token_tower', 'transfer_mask_head']
