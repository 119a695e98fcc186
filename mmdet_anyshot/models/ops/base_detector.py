"""What every detector here offers, and checks as it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from mmdet.models import BaseDetector
from mmdet.structures import DetDataSample
from mmengine.dist import is_distributed
from mmengine.structures import InstanceData
from torch import Tensor

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.errors import AnyShotError


@dataclass(frozen=True)
class Query:
    """What to look for. A detector may return more than this, but never less.

    Attributes:
        labels: Indices into the detector's ``vocabulary``.
        tagged: Whether the photo is known to show each of them.
    """

    labels: Sequence[int]
    min_score: float = 0.0
    masks: bool = False
    tagged: bool = False


class AnyShotDetector(BaseDetector):
    """Refuses data labelled for another split, and stops before a non-finite loss does harm."""

    @property
    def split(self) -> ClassSplit:
        raise NotImplementedError

    @property
    def vocabulary(self) -> Sequence[str]:
        """The names of the labels that ``find`` gives."""
        return self.split.classes

    def find(self, inputs: Any, sample: DetDataSample, query: Query) -> InstanceData:
        """Detections in a preprocessed batch of one photo, at its own size. It keeps no state."""
        return self.predict(inputs, [sample])[0].pred_instances

    def forward(
        self, inputs: Any, data_samples: Sequence[DetDataSample] | None = None, mode: str = 'tensor'
    ) -> Any:
        self.check_data(data_samples or (), mode)
        return super().forward(inputs, data_samples, mode)

    def check_data(self, samples: Sequence[DetDataSample], mode: str) -> None:
        for sample in samples:
            if 'split' in sample:
                self.split.require_same(sample.split, 'the data')
            elif mode == 'loss':
                raise AnyShotError(
                    f'{type(self).__name__} trains only on the dataset wrappers of mmdet_anyshot, '
                    'which hold back the boxes of novel classes. See docs/data.md.'
                )

    def refuse_novel_boxes(self, samples: Sequence[DetDataSample], remedy: str) -> None:
        labels = (
            torch.cat([sample.gt_instances.labels for sample in samples]).tolist()
            if samples
            else []
        )
        if leaked := set(labels).intersection(self.split.novel_labels):
            names = quoted(self.split.classes[label] for label in sorted(leaked))
            raise AnyShotError(f'Training was given boxes of the novel class {names}. {remedy}')

    def parse_losses(self, losses: dict[str, Any]) -> tuple[Tensor, dict[str, Tensor]]:
        total, terms = super().parse_losses(losses)
        if not torch.isfinite(total):
            broken = [
                name for name, value in terms.items() if name != 'loss' and not value.isfinite()
            ]
            raise AnyShotError(
                f'Training stopped because the loss is not finite in {", ".join(broken)}. Lower '
                'the learning rate, lengthen the warm-up, or look for boxes with no area.'
            )
        if is_distributed() or not total.requires_grad:
            # A batch with no boxes or no tags leaves heads idle, and DDP would wait for them.
            trained = [weight.flatten()[0] for weight in self.parameters() if weight.requires_grad]
            total = total + 0 * torch.stack(trained).sum()
        return total, terms
