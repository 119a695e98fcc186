"""Making the proposal files that a config names."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from torchvision.ops import box_area, box_iou
from tqdm import tqdm

from mmdet_anyshot.apis.inference import load_model, packed_photo
from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names
from mmdet_anyshot.datasets.proposals import Proposals, write_proposals
from mmdet_anyshot.datasets.source import leaf_configs, read_leaf, read_records
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.photo_frame import in_own_size


def _proposer(cfg: Config, model: Any) -> Callable[[str], Proposals]:
    if not (getattr(model, 'with_rpn', False) or hasattr(model, 'propose')):
        raise AnyShotError(f'The model in {cfg.filename} has no rpn_head.')

    @torch.no_grad()
    def propose(photo: str) -> Proposals:
        batch = model.data_preprocessor(pseudo_collate([packed_photo(cfg, photo)]))
        features, samples = model.extract_feat(batch['inputs']), batch['data_samples']
        if hasattr(model, 'propose'):
            found = model.propose(features[0])
        else:
            (found,) = model.rpn_head.predict(features, samples, rescale=False)
        boxes = in_own_size(found.bboxes, samples[0].metainfo)
        return boxes.cpu().numpy(), found.scores.cpu().numpy()

    return propose


def rpn_proposals(cfg: Config, checkpoint: str | Path) -> Callable[[str], Proposals]:
    """The class-agnostic boxes of a trained detector, best first, as a source."""
    return _proposer(cfg, load_model(cfg, checkpoint))


def proposal_recall(
    cfg: Config, checkpoint: str | Path, data: Config, *, most: int, least_size: float
) -> dict[str, float]:
    """For each class of ``data`` that is no base class: the percentage covered at IoU 0.5."""
    model, dataset = load_model(cfg, checkpoint), data.test_dataloader.dataset
    propose, split = _proposer(cfg, model), ClassSplit.of(dataset.split)
    familiar = {place for found in find_names(model.split.base, split.classes) for place in found}
    covered = defaultdict(list)
    for record in tqdm(read_records(dataset.dataset, split), unit='photo', disable=None):
        objects = [
            item
            for item in record['instances']
            if item['bbox_label'] not in familiar
            and not item['ignore_flag']
            and box_area(torch.tensor([item['bbox']])) >= least_size**2
        ]
        if objects:
            boxes = torch.tensor(propose(record['img_path'])[0][:most])
            hits = (box_iou(torch.tensor([o['bbox'] for o in objects]), boxes) >= 0.5).any(dim=1)
            for item, hit in zip(objects, hits.tolist(), strict=True):
                covered[split.classes[item['bbox_label']]].append(hit)
    if not covered:
        raise AnyShotError(
            f'The test data of {data.filename} holds only base classes of the model.'
        )
    return {name: 100 * sum(hits) / len(hits) for name, hits in sorted(covered.items())}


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
