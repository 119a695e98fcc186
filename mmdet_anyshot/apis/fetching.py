"""Downloading ahead of time whatever a config would download."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmdet.registry import MODELS
from mmengine.registry import init_default_scope

from mmdet_anyshot.apis.config import CONFIGS, load_config
from mmdet_anyshot.models.ops.class_table import ClassTable


def _sources(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        named = (node.get(key) for key in ('model_name', 'checkpoint', 'source'))
        yield from (name for name in named if isinstance(name, str))
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _sources(child)


def fetch(configs: Sequence[str | Path] = ()) -> list[str]:
    """Start each config's model as training would, which fills the download caches."""
    init_default_scope('mmdet')
    fetched = []
    for path in configs or [CONFIGS / 'unit' / 'maps_dinov2_voc07_full.py']:
        cfg = load_config(path)
        model = MODELS.build(cfg.model)
        model.init_weights()
        for table in (part for part in model.modules() if isinstance(part, ClassTable)):
            table.vectors()
            fetched += [name for name in [getattr(table.source, 'model_name', None)] if name]
        fetched += _sources(cfg.model)
    if not configs:
        fetched.append(MODELS.build(load_config(CONFIGS / '_base_' / 'fit.py').teacher).model_name)
    return list(dict.fromkeys(fetched))
