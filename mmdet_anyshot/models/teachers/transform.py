"""A teacher in a training pipeline."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mmcv.transforms import BaseTransform
from mmdet.registry import MODELS, TRANSFORMS
from PIL import Image

from mmdet_anyshot.features.views import View
from mmdet_anyshot.models.teachers.candidates import candidates


@TRANSFORMS.register_module()
class AddTeacherBoxes(BaseTransform):
    """Between ``LoadImageFromFile`` and ``LoadAnnotations``: model-labelled boxes, found by name.

    A class that has a box in the photo gets no more.

    Args:
        phrases: For each label of the data, what to ask the teacher for, or None to leave it out.
    """

    def __init__(
        self, teacher: dict, phrases: Sequence[str | None], min_score: float = 0.2
    ) -> None:
        self.config, self.min_score = teacher, min_score
        self.phrases = {label: words for label, words in enumerate(phrases) if words}

    @cached_property
    def _teacher(self) -> tuple[Any, Any]:
        teacher = MODELS.build(self.config)
        return teacher, teacher.queries(list(self.phrases.values()))

    def transform(self, results: dict) -> dict:
        (teacher, queries), image = self._teacher, Image.fromarray(results['img'][..., ::-1])
        found = candidates(teacher, image, [View.whole(image.size)], queries)
        found, labels = found[found.scores >= self.min_score], list(self.phrases)
        given = results.get('instances', [])
        boxed = {item['bbox_label'] for item in given}
        results['instances'] = given + [
            dict(bbox=box, bbox_label=labels[index], ignore_flag=0)
            for box, index in zip(found.bboxes.tolist(), found.labels.tolist(), strict=True)
            if labels[index] not in boxed
        ]
        return results
