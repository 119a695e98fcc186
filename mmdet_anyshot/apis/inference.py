"""Running a trained model on photos, outside a Runner."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from mmcv.transforms import Compose
from mmdet.registry import DATASETS, MODELS
from mmdet.structures import DetDataSample
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from tqdm import tqdm

from mmdet_anyshot.compat.checkpoints import read_checkpoint
from mmdet_anyshot.compat.device import chosen_device
from mmdet_anyshot.errors import AnyShotError, foreign_checkpoint


def load_model(cfg: Config, checkpoint: str | Path, device: str | None = None) -> Any:
    """The config's model with every weight from the checkpoint, ready to predict."""
    init_default_scope('mmdet')
    model = MODELS.build(cfg.model)
    stored = read_checkpoint(str(checkpoint))
    try:
        model.load_state_dict(stored.get('state_dict', stored))
    except RuntimeError as error:
        raise foreign_checkpoint(checkpoint, cfg.filename, error) from error
    return model.to(chosen_device(device)).eval()


def packed_photo(cfg: Config, photo: str | Path) -> dict:
    """One photo file through the config's test pipeline."""
    if not Path(photo).is_file():
        raise AnyShotError(f'The photo {photo} does not exist.')
    steps = cfg.test_dataloader.dataset.pipeline
    if any(step['type'] == 'LoadProposals' for step in steps):
        raise AnyShotError(f'{cfg.filename} needs precomputed proposals, which a lone photo lacks.')
    pipeline = Compose([step for step in steps if step['type'] != 'LoadAnnotations'])
    return pipeline({'img_path': str(photo), 'img_id': 0})


@torch.no_grad()
def predict(model: Any, packed: dict) -> DetDataSample:
    return model.test_step(pseudo_collate([packed]))[0].cpu()


def packed_photos(dataset_cfg: dict, most: int | None = None) -> Iterator[dict]:
    """A dataset's first photos, with a progress bar."""
    init_default_scope('mmdet')
    dataset = DATASETS.build(dataset_cfg)
    return (
        dataset[index] for index in tqdm(range(len(dataset))[:most], unit='photo', disable=None)
    )
