"""Boxes from merging tokens that look alike and lie close, with no training.

Shapes: H x W tokens, D channels, N groups.
"""

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn import functional as F

from mmdet_anyshot.models.ops.precision import in_float32

_COST_OF_A_STEP = 0.01  # in cosine distance, for each token between two tokens


@in_float32
def grouped_boxes(tokens: Tensor, min_tokens: int = 4) -> tuple[Tensor, Tensor]:
    """(H, W, D) -> boxes (N, 4) in tokens, and how distinct each group is, up to 1.

    Groups merge by average distance. One that is large, and lasts long before it merges on, is
    likely a whole thing.
    """
    height, width, _ = tokens.shape
    count = height * width
    if count <= min_tokens:
        return tokens.new_zeros(0, 4), tokens.new_zeros(0)
    units = F.normalize(tokens.flatten(0, 1), dim=1)
    positions = torch.cartesian_prod(torch.arange(height), torch.arange(width)).flip(1).to(tokens)
    distances = torch.addmm(
        1 + _COST_OF_A_STEP * torch.cdist(positions, positions), units, units.T, alpha=-1
    )
    merges = scipy.cluster.hierarchy.linkage(
        scipy.spatial.distance.squareform(distances.clamp(min=0).cpu().numpy(), checks=False),
        'average',
    )
    pairs, formed, sizes = merges[:, :2].astype(int), merges[:, 2], merges[:, 3]
    boxes = torch.cat([positions, positions + 1], dim=1).tolist()
    for first, second in pairs.tolist():
        (a, b, c, d), (e, f, g, h) = boxes[first], boxes[second]
        boxes.append([min(a, e), min(b, f), max(c, g), max(d, h)])
    ended = np.full(len(boxes), formed[-1])
    ended[pairs] = formed[:, None]
    distinct = (ended[count:] - formed) * np.sqrt(sizes)
    kept = (sizes >= min_tokens) & (distinct > 0)
    return tokens.new_tensor(np.array(boxes[count:])[kept]), tokens.new_tensor(
        distinct[kept] / max(distinct.max(), 1e-12)
    )
