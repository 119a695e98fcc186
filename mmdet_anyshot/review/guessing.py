"""What the latest model, or a file of pre-labels, guesses in a photo."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import cached_property, lru_cache
from pathlib import Path

from mmdet_anyshot.apis.anyshot import Detector
from mmdet_anyshot.classes.names import find_names
from mmdet_anyshot.collection.detections import Detection
from mmdet_anyshot.collection.listings import Shape
from mmdet_anyshot.collection.reviewed import Category

_MIN_SCORE = 0.1  # the page has a slider from here up


class Guesser:
    """``pre_labels`` stand in for the model on their photos.

    ``ids`` gives the category that each of the model's classes was, which survives renaming.
    """

    def __init__(
        self,
        model: str | Path | None,
        models: Executor,
        device: str | None,
        *,
        pre_labels: Mapping[str, list[Shape]] = {},
        ids: Mapping[str, int] = {},
    ) -> None:
        self.model, self.pre_labels = model, pre_labels
        self._models, self._device, self._ids = models, device, ids
        self._detections = lru_cache(maxsize=256)(self._detect)

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.model or '', _MIN_SCORE, device=self._device)

    def _detect(self, path: Path) -> list[Detection]:
        return self.detector(path).detections

    def guesses(self, name: str, path: Path, categories: Mapping[int, Category]) -> list[dict]:
        """Those of the page's classes, the best first."""
        if name in self.pre_labels:
            found = [Detection(s.name, s.score or 1, s.corners) for s in self.pre_labels[name]]
        else:
            found = self._models.submit(self._detections, path).result() if self.model else []
        names, numbers = list({one.name for one in found}), list(categories)
        matches = find_names(names, [category.name for category in categories.values()])
        ids = {name: numbers[own[0]] for name, own in zip(names, matches, strict=True) if own}
        ids |= {name: number for name, number in self._ids.items() if number in categories}
        return [
            dict(category=ids[one.name], corners=one.box, score=one.score)
            for one in sorted(found, key=lambda one: -one.score)
            if one.name in ids and one.box[0] < one.box[2] and one.box[1] < one.box[3]
        ]
