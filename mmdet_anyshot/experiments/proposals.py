"""Making the proposal files that a config names."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from torchvision.ops import box_area, box_iou
from tqdm import tqdm

from mmdet_anyshot.apis.config import Finetune, dataset_configs, finetune_stage
from mmdet_anyshot.apis.inference import load_model, packed_photo
from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names
from mmdet_anyshot.compat.checkpoints import read_checkpoint
from mmdet_anyshot.datasets.proposal_files import proposal_path, refuse_leak
from mmdet_anyshot.datasets.proposals import Proposals, write_proposals
from mmdet_anyshot.datasets.source import leaf_configs, read_leaf, read_records
from mmdet_anyshot.engine.saved_model import DESCRIPTION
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


def _proposer_was_finetuned(cfg: Config, checkpoint: str | Path) -> bool:
    # Both stages' checkpoints fit one config, so what lies beside a checkpoint knows better.
    if (description := Path(checkpoint).with_name(DESCRIPTION)).is_file():
        model = json.loads(description.read_bytes()).get('model', {})
    else:
        model = (finetune_stage(cfg, '') if Finetune.of(cfg).shots else cfg).model
    if model.get('stage') != 'finetune':
        return False
    return model['type'] != 'UniT' or any(
        part in str(model.get('also_finetune')) for part in ('backbone', 'neck', 'rpn_head')
    )


def _boxed_classes(cfg: Config, model: Any, checkpoint: str | Path) -> list[str]:
    if split := getattr(model, 'split', None):
        return list(split.classes if _proposer_was_finetuned(cfg, checkpoint) else split.base)
    meta = read_checkpoint(str(checkpoint)).get('meta', {})
    stored = meta.get('dataset_meta', meta)
    if classes := stored.get('classes') or stored.get('CLASSES'):
        return list(classes)
    raise AnyShotError(
        f'{checkpoint} does not say which classes it was trained on, so novel boxes could leak '
        "through it. Use a checkpoint as MMDetection's train.py saved it."
    )


@dataclass(frozen=True)
class LearnedSource:
    """A source of proposals that has learned from the boxes of some classes."""

    propose: Callable[[str], Proposals]
    boxed_classes: list[str]
    checkpoint: str

    def __call__(self, photo: str) -> Proposals:
        return self.propose(photo)


def rpn_proposals(cfg: Config, checkpoint: str | Path) -> LearnedSource:
    """The class-agnostic boxes of a trained detector, best first, as a source."""
    model = load_model(cfg, checkpoint)
    propose = _proposer(cfg, model)
    return LearnedSource(propose, _boxed_classes(cfg, model, checkpoint), str(checkpoint))


def proposal_recall(
    cfg: Config, checkpoint: str | Path, data: Config, *, most: int, min_size: float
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
            and box_area(torch.tensor([item['bbox']])) >= min_size**2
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
    datasets = dataset_configs(cfg)
    boxed_classes = []
    if isinstance(source, LearnedSource):
        boxed_classes = source.boxed_classes
        for split in filter(None, (dataset.get('split') for dataset in datasets)):
            refuse_leak(boxed_classes, ClassSplit.of(split), source.checkpoint)
    wanted = {
        Path(proposal_path(leaf)): leaf
        for dataset in datasets
        for leaf in leaf_configs(dataset.get('dataset', dataset))
        if leaf.get('proposal_file')
    }
    if not wanted:
        raise AnyShotError(
            f'No dataset in {cfg.filename} has a proposal_file. Name the files there first.'
        )
    absent = {path: not path.exists() for path in wanted}
    for path in filter(absent.get, wanted):
        # Stock datasets match the file against all their photos, before any filter.
        records, *_ = read_leaf({**wanted[path], 'filter_cfg': None, 'indices': None})
        photos = tqdm(
            [record['img_path'] for record in records], desc=path.name, unit='photo', disable=None
        )
        write_proposals(path, photos, source, most, boxed_classes)
    return absent
