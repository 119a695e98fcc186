"""How long a fit will take on this machine."""

import time
from collections.abc import Container
from contextlib import suppress

import torch
from mmengine.config import Config
from mmengine.device import get_device

from mmdet_anyshot.apis.anyshot.encoding import planned_views
from mmdet_anyshot.apis.anyshot.fit_stages import stage_steps
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.collection.photos import UnreadablePhoto, photo_size
from mmdet_anyshot.engine.saved_model import Description

# In units of `_product_seconds`, for views of 768 tokens.
_ENCODING, _STEP, _CHECKING = 18, 15, 7
_MIN_STEP_SECONDS = 0.05  # Python's own share, which no GPU shortens


def _product_seconds() -> float:
    """The time of one matrix product, the size of those in a transformer block."""
    tokens, weights = (torch.ones(size, device=get_device()) for size in ((768, 384), (384, 1536)))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        float((tokens @ weights)[0, 0])
        times.append(time.perf_counter() - start)
    return min(times)


def expected_time(collection: Collection, taught: Container[str], cfg: Config) -> str:
    (photos, plan), views, tokens = planned_views(collection, cfg, taught), {}, []
    for name, photo in photos.items():
        with suppress(UnreadablePhoto):
            # Only tiles and zooms depend on the size, and a header takes time to read.
            own, zooms = plan(name, photo_size(photo.path) if cfg.tiling or photo.boxes else (1, 1))
            views[name] = len(own)
            tokens += [count for _, count in own + zooms]
    boxed = sum(count for name, count in views.items() if photos[name].boxes)
    guessed = sum(count for name, count in views.items() if name in taught)
    stages = ['trial', 'from_tags'] if not boxed + guessed else ['fold', 'from_boxes']
    sizes = dict(photos=len(views), classes=len(collection.classes), taught_views=guessed)
    steps = sum(
        stage_steps(cfg, name, boxed_views=boxed, **sizes)
        for name in stages + ['crops'] * bool(boxed)
    )
    unit, scale = _product_seconds(), Description.of(cfg).tokens / 768
    # A step's many small operations gain far less from threads than the product does.
    step = _STEP * unit * min(torch.get_num_threads(), 4) * scale**0.5
    learning = steps * max(step, _MIN_STEP_SECONDS)
    learning += _CHECKING * unit * scale * min(sum(views.values()), 300)
    reading = _ENCODING * unit * sum((count / 768) ** 1.5 for count in tokens)
    cold, warm = (max(1, round(seconds / 60)) for seconds in (learning + reading, learning))
    seen_before = f', or {warm} if these photos were fitted before' * (warm < cold)
    return f'Expected time: about {cold} min{seen_before}.'
