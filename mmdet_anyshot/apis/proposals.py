"""Making the proposal files that a config names."""

from collections.abc import Callable
from pathlib import Path

import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from tqdm import tqdm

from mmdet_anyshot.apis.inference import load_model, packed_photo
from mmdet_anyshot.datasets.proposals import Proposals, write_proposals
from mmdet_anyshot.datasets.source import leaf_configs, read_leaf
from mmdet_anyshot.errors import AnyShotError


def rpn_proposals(cfg: Config, checkpoint: str | Path) -> Callable[[str], Proposals]:
    """The proposal head of a trained two-stage detector, as a source."""
    model = load_model(cfg, checkpoint)
    if not getattr(model, 'with_rpn', False):
        raise AnyShotError(f'The model in {cfg.filename} has no rpn_head.')

    @torch.no_grad()
    def propose(photo: str) -> Proposals:
        batch = model.data_preprocessor(pseudo_collate([packed_photo(cfg, photo)]))
        (found,) = model.rpn_head.predict(
            model.extract_feat(batch['inputs']), batch['data_samples'], rescale=True
        )
        return found.bboxes.cpu().numpy(), found.scores.cpu().numpy()

    return propose


def make_proposal_files(
    cfg: Config, source: Callable[[str], Proposals], most: int = 5000
) -> dict[Path, bool]:
    """Write each absent ``proposal_file`` of the config's data; say of all which were absent."""
    init_default_scope('mmdet')
    loaders = filter(None, (cfg.get(f'{part}_dataloader') for part in ('train', 'val', 'test')))
    wanted = {
        Path(leaf.get('data_root') or '', leaf['proposal_file']): leaf
        for loader in loaders
        for leaf in leaf_configs(loader.dataset.get('dataset', loader.dataset))
        if leaf.get('proposal_file')
    }
    if not wanted:
        raise AnyShotError(
            f'No dataset in {cfg.filename} has a proposal_file. Name the files there first.'
        )
    absent = {path: not path.exists() for path in wanted}
    for path in filter(absent.get, wanted):
        # Stock datasets match the file against all their photos, before any filter.
        records, *_ = read_leaf(
            {**wanted[path], 'proposal_file': None, 'filter_cfg': None, 'indices': None}
        )
        photos = tqdm(
            [record['img_path'] for record in records], desc=path.name, unit='photo', disable=None
        )
        write_proposals(path, photos, source, most)
    return absent
