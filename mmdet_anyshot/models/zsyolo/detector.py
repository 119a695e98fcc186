"""Zero Shot Detection: Zhu, Wang and Saligrama, IEEE TCSVT 2020."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import SingleStageDetector
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_iou

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import find_names
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.base_detector import AnyShotDetector, Query
from mmdet_anyshot.models.ops.box_pooling import box_means
from mmdet_anyshot.models.zsyolo.branches import PrototypeTask, cosines
from mmdet_anyshot.models.zsyolo.embedding_classifier import EmbeddingClassifier


@MODELS.register_module()
class ZeroShotDetector(AnyShotDetector, SingleStageDetector):
    """Finds objects with a ``ZeroShotHead``, and then names them.

    Detections carry ``label_names``. Labels are the split's; other names follow on from its last.
    A sample's true boxes, if it has any, are named too, as ``gt_instances.named_labels``.

    Args:
        names: What a detection may be called: any list of names, ``'seen'``, ``'unseen'`` or
            ``'all'``. By default it is the likeliest seen class, which needs no source of vectors,
            or ``'object'`` if the head has no side task.
        name_by: The nearest prototype to the head's ``'semantics'``, or to the output of the
            separate ``'classifier'``.
    """

    def __init__(
        self, *, names: str | Sequence[str] | None = None, name_by: str = 'semantics', **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.classifier = EmbeddingClassifier()
        self.set_names(names, name_by)

    @property
    def split(self) -> ClassSplit:
        return self.bbox_head.classes.split

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.names if self._is_named else ['object']

    def find(self, inputs: Any, sample: DetDataSample, query: Query) -> InstanceData:
        found = super().find(inputs, sample, query)
        labels = [self.names.index(name) * self._is_named for name in found.label_names]
        found.labels = found.labels.new_tensor(labels)
        return found

    def set_names(self, names: str | Sequence[str] | None, name_by: str = 'semantics') -> None:
        """Choose what detections may be called from now on. Nothing is retrained."""
        split, task = self.split, self.bbox_head.side_task
        if name_by not in ('semantics', 'classifier'):
            raise AnyShotError(f"name_by is {name_by!r}; use 'semantics' or 'classifier'.")
        if names is not None and name_by == 'semantics' and not isinstance(task, PrototypeTask):
            raise AnyShotError(
                "This head predicts no prototypes. To give it names, set name_by='classifier'."
            )
        self._is_named = names is not None
        self._by_side_task = names is None and name_by == 'semantics'
        if names is None:
            names = ['object'] if self._by_side_task and task is None else 'seen'
        if isinstance(names, str):
            groups = {'seen': split.base, 'unseen': split.novel, 'all': split.classes}
            names = groups.get(names, [names])
        if not names:
            raise AnyShotError('names is empty. Give at least one.')
        self.names, self.name_by = list(names), name_by
        further = iter(range(len(split.classes), len(split.classes) + len(names)))
        self._labels = [
            found[0] if found else next(further) for found in find_names(names, split.classes)
        ]
        self._prototypes: Tensor | None = None

    def box_features(self, level: Tensor, boxes: Tensor, meta: dict) -> Tensor:
        """The mean under each box of one photo's (D, H, W) backbone map: the classifier's input."""
        height, width = meta['batch_input_shape']
        scale = boxes.new_tensor([level.shape[2] / width, level.shape[1] / height]).repeat(2)
        return box_means(level.permute(1, 2, 0).float(), boxes * scale)

    def _name(self, semantics: Tensor, level: Tensor, boxes: Tensor, meta: dict) -> list[int]:
        """Indices into ``self.names``."""
        if self._by_side_task:
            task = self.bbox_head.side_task
            return task.seen_scores(semantics).argmax(dim=1).tolist() if task else [0] * len(boxes)
        if self.name_by == 'classifier':
            semantics = self.classifier(self.box_features(level, boxes, meta))
        if self._prototypes is None:
            self._prototypes = self.bbox_head.classes.look_up(self.names)
            if self.name_by == 'semantics':
                self._prototypes = self.bbox_head.side_task.as_prototypes(self._prototypes)
        return cosines(semantics, self._prototypes.to(semantics)).argmax(dim=1).tolist()

    def _labelled(self, indices: list[int], like: Tensor) -> Tensor:
        return torch.tensor(
            [self._labels[index] for index in indices], dtype=torch.long, device=like.device
        )

    def predict(
        self, batch_inputs: Any, batch_data_samples: list[DetDataSample], rescale: bool = True
    ) -> list[DetDataSample]:
        maps = self.backbone(batch_inputs)
        offsets, semantics, logits, grids = self.bbox_head(
            self.neck(maps) if self.with_neck else maps
        )
        metas = [sample.metainfo for sample in batch_data_samples]
        results = self.bbox_head.predict_by_feat(offsets, semantics, logits, grids, metas)
        for photo, (sample, found, meta) in enumerate(
            zip(batch_data_samples, results, metas, strict=True)
        ):
            level, scale = maps[-1][photo], offsets.new_tensor(meta['scale_factor']).repeat(2)
            indices = self._name(found.semantics, level, found.bboxes, meta)
            found.labels, found.label_names = (
                self._labelled(indices, level),
                [self.names[i] for i in indices],
            )
            found.bboxes = found.bboxes / scale if rescale else found.bboxes
            truth = sample.get('gt_instances', InstanceData())
            if 'bboxes' in truth:
                # Test pipelines load true boxes after resizing, so these have the photo's own size.
                boxes, on_photo = self.bbox_head.decode(offsets[photo], grids, meta)
                nearest = (box_iou(truth.bboxes * scale, boxes) * on_photo).argmax(dim=1)
                truth.semantics = semantics[photo, nearest]
                truth.named_labels = self._labelled(
                    self._name(truth.semantics, level, truth.bboxes * scale, meta), level
                )
        return self.add_pred_to_datasample(batch_data_samples, results)

    def loss(self, batch_inputs: Any, batch_data_samples: list[DetDataSample]) -> dict:
        self.refuse_novel_boxes(batch_data_samples, "Train on ZeroShotDataset with part='train'.")
        return super().loss(batch_inputs, batch_data_samples)
