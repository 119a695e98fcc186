"""Whether whoever boxed a class in a photo boxed all of its objects there."""

from collections.abc import Sequence

import torch

from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.models.ops.token_geometry import centrality, token_centres

_MAX_VIEWS = 48  # of a class
_SHRINKAGE = 1.0  # of the tokens' mean variance, added before whitening


def _boxed_views(photos: Sequence[EncodedPhoto], label: int, encoder: Encoder) -> list[tuple]:
    """Each view's last tokens (T, D), their centrality in the class's boxes, and which lie in any."""
    own = [p for p in photos if any(b.label == label and not b.ignored for b in p.boxes)]
    pairs = [(photo, seen) for photo in own for seen in photo.views[1:] or photo.views]
    views = []
    for photo, seen in pairs[:: -(-len(pairs) // _MAX_VIEWS)]:
        grid = seen.load(encoder).cpu()
        boxes = seen.view.from_photo([box.corners for box in photo.boxes], seen.size)
        closeness = centrality(
            token_centres(grid), torch.tensor(boxes / encoder.settings['patch_size']).float()
        )
        is_own = torch.tensor([box.label == label and not box.ignored for box in photo.boxes])
        views.append(
            (grid[:, :, -1].flatten(0, 1), closeness[:, is_own].amax(dim=1), closeness.any(dim=1))
        )
    return views


def unboxed_ratio(photos: Sequence[EncodedPhoto], label: int, encoder: Encoder) -> float:
    """In a class's boxed photos: its lookalike tokens outside all boxes, over those in its own."""
    views = _boxed_views(photos, label, encoder)
    tokens, closeness, in_a_box = map(torch.cat, zip(*views, strict=True))
    tokens = tokens.float() - tokens.float().mean(dim=0)
    covariance = tokens.T @ tokens / len(tokens)
    covariance += _SHRINKAGE * covariance.diag().mean() * torch.eye(len(covariance))
    scores = tokens @ torch.linalg.solve(covariance, closeness @ tokens)
    typical = scores[closeness >= closeness.max() / 4].median()
    alike = scores >= typical
    return float((alike & ~in_a_box).sum() / (alike & (closeness > 0)).sum())
