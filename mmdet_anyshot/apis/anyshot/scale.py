"""How closely a fit looks at the photos, judged from the boxes."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from mmengine.config import ConfigDict

from mmdet_anyshot.collection.collection import LabelledPhoto
from mmdet_anyshot.collection.photos import UnreadablePhoto, photo_size
from mmdet_anyshot.features.tiling import Tiling


def choose_scale(
    photos: Sequence[LabelledPhoto], tokens: int, settings: ConfigDict
) -> tuple[int, Tiling | None]:
    """The tokens of a view, and the tiles if one view is not enough. ``tokens`` is the minimum."""
    sides = []  # of each box and of its photo, as roots of areas
    for photo in (photo for photo in photos if photo.boxes):
        with suppress(UnreadablePhoto):  # encoding reports it
            frame = math.sqrt(math.prod(photo_size(photo.path)))
            corners = (box.corners for box in photo.boxes if not box.ignored)
            sides += [(math.sqrt((x2 - x1) * (y2 - y1)), frame) for x1, y1, x2, y2 in corners]
    if not sides:
        return tokens, None
    pixels, frames = np.transpose(sides)
    small_share, small_pixels = np.quantile([pixels / frames, pixels], settings.quantile, axis=1)
    # Patches of fewer pixels would only show blur.
    side_in_tokens = min(settings.min_side, small_pixels / settings.min_patch_pixels)
    views = (side_in_tokens / small_share) ** 2 / tokens
    if views <= settings.max_untiled:
        return tokens * int(np.clip(math.ceil(views), 1, settings.max_views)), None
    # Steps of a quarter octave let a fit with a few more boxes find its tiles in the cache.
    share = 2 ** (round(-2 * math.log2(views)) / 4)
    # From the air a thing keeps its size in pixels; in snapshots, its share of the frame.
    if np.log(pixels / frames).std() < np.log(pixels).std() - 0.01:
        return tokens, Tiling(share)
    return tokens, Tiling(share, round(share * float(np.median(frames))))
