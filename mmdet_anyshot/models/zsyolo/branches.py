"""ZS-YOLO's semantic and confidence branches and their losses, for any head with anchors.

Shapes: N predictions, P of them on objects, Q on background; S seen classes; E semantic size;
B photos, D channels, A anchors a cell, H x W cells. Losses are summed over predictions.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.class_table import ClassTable

CONFIDENCE_INPUTS = ('visual', 'location', 'semantic')
_TEMPERATURE = 0.1


def cosines(semantics: Tensor, prototypes: Tensor) -> Tensor:
    return F.normalize(semantics, dim=-1) @ F.normalize(prototypes, dim=-1).T


def semantic_losses(
    on_objects: Tensor, seen_labels: Tensor, on_background: Tensor, prototypes: Tensor
) -> tuple[Tensor, Tensor]:
    """L_attr's two sums: objects match their prototype, and background matches none."""
    own = cosines(on_objects, prototypes).gather(1, seen_labels[:, None])
    nearest = cosines(on_background, prototypes).amax(dim=1)
    return (own - 1).square().sum(), nearest.square().sum()


@MODELS.register_module()
class PrototypeTask(nn.Module):
    """The side task of ZS-YOLO: predict the class's prototype, which has ``size`` numbers.

    Args:
        centred: Take the seen classes' mean from every prototype. Attributes are all positive, so
            the cosines of any two classes are otherwise high.
        contrast: The weight of a softmax loss over the seen prototypes, not in the paper. The
            paper's is nearly satisfied by a neighbour's prototype.
    """

    def __init__(
        self, *, classes: ClassTable, size: int, centred: bool = False, contrast: float = 0.0
    ) -> None:
        super().__init__()
        self.size, self._vectors = size, classes.vectors
        self.centred, self.contrast = centred, contrast

    def as_prototypes(self, vectors: Tensor) -> Tensor:
        """Of any classes, from their vectors."""
        if not self.centred:
            return vectors
        return F.normalize(vectors, dim=1) - F.normalize(self._vectors(), dim=1).mean(dim=0)

    def prototypes(self) -> Tensor:
        vectors = self._vectors()
        if vectors.shape[1] != self.size:
            raise AnyShotError(
                f'The prototypes have {vectors.shape[1]} numbers each, but side_task.size is '
                f'{self.size}. Set it to {vectors.shape[1]}.'
            )
        return self.as_prototypes(vectors)

    def forward(
        self, on_objects: Tensor, seen_labels: Tensor, on_background: Tensor
    ) -> tuple[Tensor, Tensor]:
        pull, push = semantic_losses(on_objects, seen_labels, on_background, self.prototypes())
        logits = self.seen_scores(on_objects) / _TEMPERATURE
        return pull + self.contrast * F.cross_entropy(logits, seen_labels, reduction='sum'), push

    def seen_scores(self, semantics: Tensor) -> Tensor:
        return cosines(semantics, self.prototypes())


@MODELS.register_module()
class ClassTask(nn.Module):
    """The side task of YOLOv2: the squared error of a softmax over the seen classes."""

    def __init__(self, *, classes: ClassTable) -> None:
        super().__init__()
        self.size = len(classes.names)

    def forward(
        self, on_objects: Tensor, seen_labels: Tensor, on_background: Tensor
    ) -> tuple[Tensor, Tensor]:
        errors = on_objects.softmax(dim=1) - F.one_hot(seen_labels, self.size)
        return errors.square().sum(), on_background.new_zeros(())

    def seen_scores(self, semantics: Tensor) -> Tensor:
        return semantics


@MODELS.register_module()
class SquaredConfidenceLoss(nn.Module):
    """L_conf's terms: the squared error of the sigmoid."""

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (logits.sigmoid() - targets).square().sum()


@MODELS.register_module()
class FocalConfidenceLoss(nn.Module):
    """The focal loss, from torchvision: MMDetection's needs compiled mmcv on a GPU."""

    def __init__(self, gamma: float = 2.0, alpha: float = 0.25) -> None:
        super().__init__()
        self.gamma, self.alpha = gamma, alpha

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return sigmoid_focal_loss(logits, targets, self.alpha, self.gamma, reduction='sum')


class ZeroShotBranches(nn.Module):
    """From T_F: the location T_L, the semantics T_S, and the confidence T_C that reads them."""

    def __init__(
        self,
        *,
        channels: int,
        anchors: int,
        semantic_size: int,
        confidence_inputs: Sequence[str],
        kernel_size: int,
    ) -> None:
        super().__init__()
        widths = {'visual': channels, 'location': 4 * anchors, 'semantic': semantic_size * anchors}
        if (
            isinstance(confidence_inputs, str)
            or not confidence_inputs
            or not all(map(widths.get, confidence_inputs))
        ):
            raise AnyShotError(
                f'confidence_inputs is {confidence_inputs!r}; it must list some of '
                f"{CONFIDENCE_INPUTS}, and 'semantic' only with a side_task."
            )

        def conv(inputs: int, outputs: int, size: int) -> nn.Conv2d:
            layer = nn.Conv2d(inputs, outputs, size, padding=size // 2)
            nn.init.normal_(layer.weight, std=0.01)
            layer.bias = nn.Parameter(torch.zeros(outputs))
            return layer

        self.anchors, self.confidence_inputs = anchors, tuple(confidence_inputs)
        self.location = conv(channels, widths['location'], kernel_size)
        self.semantic = conv(channels, widths['semantic'], kernel_size) if semantic_size else None
        self.confidence = conv(sum(widths[name] for name in confidence_inputs), anchors, 1)
        self.confidence.bias = nn.Parameter(
            torch.full((anchors,), -4.0)
        )  # nearly all is background

    def forward(self, visual: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, D, H, W) -> offsets (B, HWA, 4), semantics (B, HWA, E) and logits (B, HWA)."""
        maps = {'visual': visual, 'location': self.location(visual)}
        maps['semantic'] = self.semantic(visual) if self.semantic else visual[:, :0]
        confidence = self.confidence(
            torch.cat([maps[name] for name in self.confidence_inputs], dim=1)
        )
        count = visual.shape[2] * visual.shape[3] * self.anchors
        offsets, semantics, logits = (
            output.permute(0, 2, 3, 1)
            .reshape(len(visual), count, output.shape[1] // self.anchors)
            .float()
            for output in (maps['location'], maps['semantic'], confidence)
        )
        return offsets, semantics, logits[..., 0]
