"""Train the base model that ships in the package, and write it there."""

from dataclasses import replace
from pathlib import Path

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.apis.config import CONFIGS, use_bfloat16_if_fast
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.engine.saved_model import SHIPPED_BASE, replacing_model, write_model


def ship(checkpoint: Path) -> None:
    trained = Detector(checkpoint)
    description = replace(trained.description, model={**trained.description.model, 'stage': 'base'})
    with replacing_model(SHIPPED_BASE) as folder:
        write_model(folder, description, trained.model.state_dict())


@plain_errors()
def main() -> None:
    boxes = finish_stage(load_config(CONFIGS / 'unit/maps_dinov2_voc07_full.py'))
    crops = load_config(CONFIGS / '_base_/shipped_crops.py', {'load_from': str(boxes)})
    use_bfloat16_if_fast(crops)
    ship(finish_stage(crops))
    print(f'Wrote {SHIPPED_BASE}. Bring the figures in its README.md up to date.')
