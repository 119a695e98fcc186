"""The energy score of a config's split, under its prototypes."""

import numpy as np
from mmengine.config import Config

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.classes.energy import energy_score
from mmdet_anyshot.classes.prototypes import build_source
from mmdet_anyshot.errors import AnyShotError


def split_prototypes(cfg: Config, split: SplitSpec | None = None) -> tuple[ClassSplit, np.ndarray]:
    """The config's split or another, and the prototypes of all its classes."""
    head = cfg.model.get('bbox_head', {})
    if not head.get('prototypes'):
        raise AnyShotError(
            f'{cfg.filename} has no model.bbox_head.prototypes. Use a ZS-YOLO config.'
        )
    chosen = ClassSplit.of(split or head['split'])
    return chosen, build_source(head['prototypes'], chosen.base)(chosen.classes)


def split_energy(cfg: Config, split: SplitSpec | None = None) -> float:
    chosen, vectors = split_prototypes(cfg, split)
    return energy_score(vectors, chosen.novel_labels)
