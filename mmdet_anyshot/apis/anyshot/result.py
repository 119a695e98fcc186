"""What a program gets for a photo: its detections, also as arrays and as a picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from mmdet_anyshot.apis.anyshot.photo_inputs import Photo, decoded, held
from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.visualization.drawing import drawn

if TYPE_CHECKING:
    import supervision


@dataclass(frozen=True)
class Result(PhotoDetections):
    """The arrays have a row for each of the N ``detections``. ``source`` is the photo as given."""

    classes: Sequence[str] = field(repr=False)
    with_masks: bool = field(repr=False)
    source: Photo | None = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, found: PhotoDetections, classes: Sequence[str], masks: bool, source: Photo | None
    ) -> Result:
        return cls(found.photo, found.width, found.height, found.detections, classes, masks, source)

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4): left, top, right and bottom."""
        return np.array([found.box for found in self.detections], np.float32).reshape(-1, 4)

    @property
    def scores(self) -> np.ndarray:
        return np.array([found.score for found in self.detections], np.float32)

    @property
    def labels(self) -> np.ndarray:
        """Indices into ``classes``."""
        return np.array([self.classes.index(found.name) for found in self.detections], np.int64)

    @property
    def names(self) -> np.ndarray:
        return np.array([found.name for found in self.detections], str)

    @property
    def masks(self) -> np.ndarray | None:
        """(N, height, width): the outlines, filled. None unless masks were asked for."""
        if not self.with_masks:
            return None
        masks = np.zeros((len(self.detections), self.height, self.width), bool)
        for mask, found in zip(masks, self.detections, strict=True):
            if found.outlines:
                parts = coco_mask.frPyObjects(found.outlines, self.height, self.width)
                mask[:] = coco_mask.decode(coco_mask.merge(parts))
        return masks

    @property
    def counts(self) -> dict[str, int]:
        """For each of the ``classes``, zeros too."""
        return dict.fromkeys(self.classes, 0) | Counter(found.name for found in self.detections)

    @property
    def image(self) -> Image.Image:
        """The photo in RGB, as displayed."""
        if self.source is None:
            raise AnyShotError(
                f"detect keeps no video's frames. Pass {self.photo} to draw, or use "
                'Detector.stream.'
            )
        return decoded(self.source)[0]

    def draw(self, photo: Photo | None = None) -> Image.Image:
        """On a copy of the photo, or of ``photo`` if that is the same one at any size."""
        return drawn(self.image if photo is None else decoded(held(photo))[0], self, self.classes)

    def to_supervision(self) -> supervision.Detections:
        import supervision  # only those who call this have it

        return supervision.Detections(
            self.boxes, self.masks, self.scores, self.labels, data=dict(class_name=self.names)
        )
