"""From a config and a checkpoint to a picture."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from mmdet_anyshot.apis.config import copied, load_config
from mmdet_anyshot.apis.inference import load_model, packed_photo, packed_photos, predict
from mmdet_anyshot.apis.training import evaluate
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.intervals import Estimate
from mmdet_anyshot.experiments.energy import split_energy
from mmdet_anyshot.experiments.outputs import writing
from mmdet_anyshot.visualization import zero_shot
from mmdet_anyshot.visualization.detections import draw_detections
from mmdet_anyshot.visualization.similarity import plot_borrowed, plot_similarity


def _model(cfg: Config, checkpoint: str | Path, kind: str) -> Any:
    if cfg.model.type != kind:
        raise AnyShotError(
            f'This picture is of a {kind}, but {cfg.filename} has a {cfg.model.type}.'
        )
    return load_model(cfg, checkpoint)


def detections(
    cfg: Config, checkpoint: str | Path, photos: Sequence[Path], out: Path, min_score: float = 0.3
) -> None:
    """Each photo with its detections, as ``out/NAME.png``; numbered, if names repeat."""
    numbered = len({photo.stem for photo in photos}) < len(photos)
    paths = [
        out / (f'{number}_{photo.stem}.png' if numbered else f'{photo.stem}.png')
        for number, photo in enumerate(photos, start=1)
    ]
    with writing(*paths, inputs=photos):
        model = load_model(cfg, checkpoint)
        for photo, path in zip(photos, paths, strict=True):
            draw_detections(predict(model, packed_photo(cfg, photo)), model.split, path, min_score)


def similarity(cfg: Config, checkpoint: str | Path, out: Path) -> None:
    """The novel-by-base heat map, each row a softmax of dot products."""
    model = _model(cfg, checkpoint, 'UniT')
    if not model.split.novel:
        raise AnyShotError('The split has no novel class, so there is nothing to draw.')
    products = model.roi_head.bbox_head.lingual_similarity()[model.split.novel_labels]
    plot_similarity(products.softmax(dim=1).cpu().numpy(), model.split, out)


def borrowed(cfg: Config, checkpoint: str | Path, photo: Path, out: Path, rank: int = 1) -> None:
    """The base classes behind the photo's ``rank``-th best detection of a novel class."""
    model = _model(cfg, checkpoint, 'UniT')
    found = predict(model, packed_photo(cfg, photo)).pred_instances
    found = found[torch.isin(found.labels, torch.tensor(model.split.novel_labels))]
    if not 1 <= rank <= len(found):
        raise AnyShotError(
            f'{photo} has {len(found)} detections of novel classes, so none of rank {rank}.'
        )
    index = rank - 1
    title = f'{model.split.classes[found.labels[index]]}: {found.scores[index]:.2f}'
    plot_borrowed(
        str(photo),
        found.bboxes[index].tolist(),
        title,
        found.borrowed[index].numpy(),
        model.split.base,
        out,
    )


def curves(models: Mapping[str, tuple[Config, str | Path]], out: Path) -> None:
    """Precision against recall and recall against confidence, for each titled model."""
    measured = {}
    with tempfile.TemporaryDirectory() as scratch:
        for title, (cfg, checkpoint) in models.items():
            cfg, file = copied(cfg), Path(scratch, 'curves.json')
            cfg.update(
                work_dir=scratch, test_evaluator=dict(type='ZeroShotMetric', curves_file=str(file))
            )
            evaluate(cfg, checkpoint)
            measured[title] = json.loads(file.read_bytes())
    zero_shot.plot_curves(measured, out)


def tsne(cfg: Config, checkpoint: str | Path, out: Path, most: int = 2000) -> None:
    """The semantics predicted for the true objects in the first ``most`` test photos."""
    model = _model(cfg, checkpoint, 'ZeroShotDetector')
    truths = [
        predict(model, packed).gt_instances
        for packed in packed_photos(cfg.test_dataloader.dataset, most)
    ]
    semantics, labels = (
        np.concatenate([t[key].numpy() for t in truths]) for key in ('semantics', 'labels')
    )
    zero_shot.plot_tsne(semantics, labels, model.split, out)


def energy(results: Path, out: Path) -> None:
    """Unseen AP against energy score, from the results of a sweep whose rows are splits."""
    series = defaultdict(list)
    for cell in json.loads(results.read_bytes()):
        score = Estimate.of([run['zero_shot/unseen/AP'] for run in cell['runs']])
        series[cell['column']].append(
            (cell['row'], split_energy(load_config(cell['config'], cell['options'])), score)
        )
    zero_shot.plot_energy(series, out)
