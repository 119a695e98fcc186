"""Naming what a zero-shot detector finds, and scoring the names."""

from pathlib import Path

import torch
from mmdet.structures.bbox import scale_boxes
from mmengine.config import Config
from mmengine.dataset import pseudo_collate

from mmdet_anyshot.apis.config import copied
from mmdet_anyshot.apis.inference import load_model, packed_photos
from mmdet_anyshot.apis.training import evaluate
from mmdet_anyshot.compat.checkpoints import read_checkpoint
from mmdet_anyshot.files import atomic_path


@torch.no_grad()
def fit_classifier(cfg: Config, checkpoint: str | Path, out: Path) -> None:
    """Write a copy of the checkpoint whose separate classifier is fitted on Train's true boxes."""
    model = load_model(cfg, checkpoint)
    table = model.bbox_head.classes
    features, labels = [], []
    unaugmented = {**cfg.train_dataloader.dataset, 'pipeline': cfg.test_dataloader.dataset.pipeline}
    for packed in packed_photos(unaugmented):
        batch = model.data_preprocessor(pseudo_collate([packed]))
        (sample,) = batch['data_samples']
        boxes = scale_boxes(sample.gt_instances.bboxes, sample.scale_factor)
        features.append(
            model.box_features(model.backbone(batch['inputs'])[-1][0], boxes, sample.metainfo)
        )
        labels.append(torch.searchsorted(table.base_labels, sample.gt_instances.labels))
    model.classifier.fit(torch.cat(features), torch.cat(labels), table.vectors())
    meta = read_checkpoint(str(checkpoint)).get('meta', {})
    with atomic_path(out) as scratch:
        torch.save({'meta': meta, 'state_dict': model.cpu().state_dict()}, scratch)


def score_names(cfg: Config, checkpoint: str | Path, name_by: str, part: str) -> dict[str, float]:
    """AP for each class, and accuracy on true boxes.

    On ``'test-unseen'`` the names to choose from are the unseen ones; elsewhere they are all.
    """
    cfg = copied(cfg)
    cfg.model.update(names='unseen' if part == 'test-unseen' else 'all', name_by=name_by)
    cfg.test_dataloader.dataset.part = part
    cfg.test_evaluator = [dict(type='SplitVOCMetric'), dict(type='TrueBoxAccuracy')]
    return evaluate(cfg, checkpoint)
