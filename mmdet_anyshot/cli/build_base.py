"""Train the base model that ships in the package, and write it there."""

from dataclasses import replace

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.apis.config import CONFIGS
from mmdet_anyshot.apis.training import finish_stage
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.engine.saved_model import SHIPPED_BASE, replacing_model, write_model


@plain_errors()
def main() -> None:
    boxes = finish_stage(load_config(CONFIGS / 'unit/maps_dinov2_voc07_full.py'))
    masks = load_config(CONFIGS / 'unit/maps_dinov2_coco-voc20_masks.py', {'load_from': str(boxes)})
    trained = Detector(finish_stage(masks))
    description = replace(trained.description, model={**trained.description.model, 'stage': 'base'})
    with replacing_model(SHIPPED_BASE) as folder:
        write_model(folder, description, trained.model.state_dict())
    print(f'Wrote {SHIPPED_BASE}. Bring the figures in its README.md up to date.')
