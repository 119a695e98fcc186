"""Detections and masks drawn with base and novel classes told apart.

MMDetection's hooks need a visualizer of their kind; ``drawing`` is far faster for users' photos.
"""

from pathlib import Path

import mmcv
import numpy as np
from mmdet.registry import VISUALIZERS
from mmdet.structures import DetDataSample
from mmdet.visualization import DetLocalVisualizer
from mmengine.structures import InstanceData

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.visualization.figures import BASE_COLOUR, NOVEL_COLOUR, literal


@VISUALIZERS.register_module()
class SplitVisualizer(DetLocalVisualizer):
    """Base classes are blue. All others are orange, and say "novel" for those who see no colour."""

    def _draw_instances(
        self, image: np.ndarray, instances: InstanceData, classes: list | None, palette: list | None
    ) -> np.ndarray:
        if 'split' not in self.dataset_meta or 'labels' not in instances or not len(instances):
            return super()._draw_instances(image, instances, classes, palette)
        split, labels = ClassSplit.of(self.dataset_meta['split']), instances.labels.tolist()
        base = set(split.base_labels)
        names = instances.get('label_names') or [split.classes[label] for label in labels]
        marked = instances.new()
        marked.label_names = [
            literal(name if label in base else f'{name} (novel)')
            for name, label in zip(names, labels, strict=True)
        ]
        colours = [
            BASE_COLOUR if label in base else NOVEL_COLOUR for label in range(max(labels) + 1)
        ]
        return super()._draw_instances(image, marked, classes, colours)


def draw_detections(sample: DetDataSample, split: ClassSplit, out: Path, min_score: float) -> None:
    """Write the sample's photo with its detections on it."""
    visualizer = SplitVisualizer(name='detections', alpha=0.6)
    visualizer.dataset_meta = {'classes': split.classes, 'split': split.to_dict()}
    photo = mmcv.imread(sample.img_path, channel_order='rgb')
    visualizer.add_datasample(
        out.stem, photo, sample, draw_gt=False, pred_score_thr=min_score, out_file=str(out)
    )
