"""Whether whoever boxed a class in a photo boxed all of its objects there.

Shapes: T tokens, D channels.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.models.ops.token_geometry import centrality, token_centres

type Boxed = Literal['all', 'some']

_MAX_VIEWS = 48  # of a class
_SHRINKAGE = 1.0  # of the tokens' mean variance, added before whitening
_CENTRAL = 0.25  # of the highest centrality


def _boxed_views(
    photos: Sequence[EncodedPhoto], label: int, encoder: Encoder
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Last tokens (T, D), their centrality (T, 2) in each half of its boxes, and any box's."""
    pairs = [
        (photo, seen)
        for photo in photos
        for seen in photo.views[1:] or photo.views
        if any(
            b.label == label and not b.ignored and seen.view.meets(b.corners) for b in photo.boxes
        )
    ]
    count = 0
    for photo, seen in pairs[:: -(-len(pairs) // _MAX_VIEWS)]:
        grid = seen.load(encoder).cpu()
        boxes = torch.tensor(seen.view.from_photo([box.corners for box in photo.boxes], seen.size))
        closeness = centrality(token_centres(grid), boxes.float() / encoder.settings['patch_size'])
        own = closeness[:, [box.label == label and not box.ignored for box in photo.boxes]]
        own = own[:, own.any(dim=0)]
        halves = F.one_hot(torch.arange(count, count := count + own.shape[1]) % 2, 2).float()
        yield grid[:, :, -1].flatten(0, 1), own @ halves, closeness.any(dim=1)


def unboxed_ratio(tokens: Tensor, halves: Tensor, in_a_box: Tensor) -> float:
    """The class's lookalike tokens outside all boxes, over those in its own.

    A linear discriminant learns from one half of the boxes. The other half then scores as unboxed
    objects would, and a lookalike is a token that scores as high as its typical one.
    """
    tokens = tokens.float() - tokens.float().mean(dim=0)
    covariance = tokens.T @ tokens / len(tokens)
    covariance += (_SHRINKAGE * covariance.diag().mean() + 1e-6) * torch.eye(len(covariance))
    halves = halves[:, halves.any(dim=0)].T  # a lone box must judge itself
    outside = inside = 0.0
    for learned, held in zip(halves, halves.flip(0), strict=True):
        scores = tokens @ torch.linalg.solve(covariance, learned @ tokens)
        alike = scores >= scores[held >= _CENTRAL * held.max()].median()
        outside += int((alike & ~in_a_box).sum()) / len(halves)
        inside += int((alike & (held > 0)).sum())
    return outside / max(inside, 1)


def fully_boxed(
    photos: Sequence[EncodedPhoto],
    names: Sequence[str],
    encoder: Encoder,
    *,
    said: Boxed | None,
    max_ratio: float,
    notes: list[str],
) -> list[int]:
    """The labels whose boxed photos have a box on every object, as ``said`` or by the evidence."""
    boxed = sorted({box.label for photo in photos for box in photo.boxes if not box.ignored})
    if said:
        return boxed if said == 'all' else []
    evidence = (zip(*_boxed_views(photos, label, encoder), strict=True) for label in boxed)
    ratios = dict(zip(boxed, (unboxed_ratio(*map(torch.cat, e)) for e in evidence), strict=True))
    if full := [label for label in boxed if ratios[label] <= max_ratio]:
        notes.append(
            f'Assumed that a photo with boxes of {quoted(names[i] for i in full)} has one on every '
            'such object, as little else there looks like them. If not, add --boxed some.'
        )
    if partial := [names[label] for label in boxed if label not in full]:
        notes.append(
            f'Assumed that only some objects of {quoted(partial)} are boxed, as their photos hold '
            'more that look like them. If all are, add --boxed all.'
        )
    return full
