"""Which photos each trial of a fit must not see, so that it can be scored on them."""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy
from mmengine.config import Config
from torch.nn import functional as F

from mmdet_anyshot.collection.labels import PRESENT
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.features.encoder import Encoder

_CELLS = 3  # a side of the grid on which two photos are compared


def lookalike_groups(
    photos: Sequence[EncodedPhoto], encoder: Encoder, min_cosine: float
) -> list[list[EncodedPhoto]]:
    """Near-duplicates share a group, and so do the frames of a video."""
    from sklearn.neighbors import radius_neighbors_graph  # slow to import

    grids = (p.views[0].load(encoder)[:, :, -1].float().permute(2, 0, 1) for p in photos)
    layouts = (F.adaptive_avg_pool2d(grid, _CELLS).flatten().cpu() for grid in grids)
    units = np.stack([F.normalize(layout, dim=0).numpy() for layout in layouts])
    near = radius_neighbors_graph(units, np.sqrt(2 - 2 * min_cosine)).tolil()
    first_frames: dict[str, int] = {}
    for index, photo in enumerate(photos):
        if photo.video:
            near[index, first_frames.setdefault(photo.video, index)] = 1
    groups = defaultdict(list)
    _, numbers = scipy.sparse.csgraph.connected_components(near, directed=False)
    for photo, group in zip(photos, numbers, strict=True):
        groups[group].append(photo)
    return list(groups.values())


def boxed_labels(photo: EncodedPhoto) -> set[int]:
    return {box.label for box in photo.boxes if not box.ignored}


def halves(groups: Sequence[Sequence[EncodedPhoto]], seed: int) -> list[set[str]]:
    """The groups with boxes in two halves, each with a like share of every class."""
    classes = range(len(groups[0][0].tags))
    counts = np.array(
        [np.sum([np.isin(classes, list(boxed_labels(p))) for p in own], axis=0) for own in groups]
    )
    totals, sides = counts.sum(axis=0), np.zeros((2, len(classes)))
    order = random.Random(seed).sample(range(len(groups)), len(groups))
    held: list[set[str]] = [set(), set()]
    boxed = (index for index in order if counts[index].any())
    for index in sorted(boxed, key=lambda index: totals[counts[index] > 0].min()):
        rarest = np.where(counts[index], totals, np.inf).argmin()
        side = min((0, 1), key=lambda side: (sides[side, rarest], len(held[side])))
        sides[side] += counts[index]
        held[side].update(photo.name for photo in groups[index])
    return held


def _spared_tags(groups: Sequence[Sequence[EncodedPhoto]], cfg: Config) -> set[str]:
    """A share of the groups without boxes, but none that a rare class cannot spare."""
    unboxed = [own for own in groups if not any(photo.boxes for photo in own)]
    counts = np.sum([photo.tags == PRESENT for own in groups for photo in own], axis=0)
    room, held = cfg.fit.held_back * sum(map(len, unboxed)), set[str]()
    for own in random.Random(cfg.randomness.seed).sample(unboxed, len(unboxed)):
        shown = np.sum([photo.tags == PRESENT for photo in own], axis=0)
        if len(held) + len(own) <= room and ((counts - shown)[shown > 0] >= cfg.fit.min_kept).all():
            counts = counts - shown
            held.update(photo.name for photo in own)
    return held


def held_back(photos: Sequence[EncodedPhoto], encoder: Encoder, cfg: Config) -> list[set[str]]:
    """For each trial, its unseen photos. There are two if the boxes can be halved, or else one."""
    groups = lookalike_groups(photos, encoder, cfg.fit.duplicate_cosine)
    spared, boxed = _spared_tags(groups, cfg), halves(groups, cfg.randomness.seed)
    return [half | spared for half in boxed] if all(boxed) else [spared]
