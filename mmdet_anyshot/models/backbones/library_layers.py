"""Runs of layers cut from a timm or torchvision classifier."""

from collections.abc import Sequence

import torchvision
from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.hub import REVISIONS, model_file


def _classifier(name: str, pretrained: bool) -> nn.Module:
    library, _, model = name.partition('/')
    if library == 'timm':
        import timm  # slow to import, and most configs do without it

        is_pinned = pretrained and name in REVISIONS
        weights = dict(file=str(model_file(name, 'model.safetensors'))) if is_pinned else None
        return timm.create_model(model, pretrained=pretrained, pretrained_cfg_overlay=weights)
    if library == 'torchvision':
        return torchvision.models.get_model(model, weights='DEFAULT' if pretrained else None)
    raise AnyShotError(f"model_name is {name!r}; it must start with 'timm/' or 'torchvision/'.")


@MODELS.register_module()
class LibraryLayers(BaseModule):
    """The named modules of a classifier, in order: an RoI head's ``shared_head``.

    Batch norm keeps its pretrained statistics, as detection batches are small.

    Args:
        model_name: ``timm/NAME`` or ``torchvision/NAME``.
        layers: Names of modules, as ``named_modules`` gives them.
        frozen: How many of the first layers do not train.
        pretrained: Whether ``init_weights`` fetches the library's ImageNet weights.
    """

    def __init__(
        self, *, model_name: str, layers: Sequence[str], frozen: int = 0, pretrained: bool = True
    ) -> None:
        super().__init__()
        self.model_name, self.layer_names, self.pretrained = model_name, layers, pretrained
        self.layers = self._cut(pretrained=False)
        self.layers[:frozen].requires_grad_(False)

    def _cut(self, pretrained: bool) -> nn.Sequential:
        classifier = _classifier(self.model_name, pretrained)
        return nn.Sequential(*map(classifier.get_submodule, self.layer_names))

    def init_weights(self) -> None:
        if self.pretrained:
            self.layers.load_state_dict(self._cut(pretrained=True).state_dict())

    def train(self, mode: bool = True) -> LibraryLayers:
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x.flatten(1) if isinstance(layer, nn.Linear) else x)
        return x if x.dim() == 4 else x[..., None, None]


@MODELS.register_module()
class LibraryBackbone(LibraryLayers):
    """``LibraryLayers`` as a backbone. Every layer pads, to line the map up with the photo."""

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**kwargs)  # type: ignore[arg-type]
        for module in self.modules():
            if isinstance(module, nn.Conv2d | nn.MaxPool2d):
                sizes = module.kernel_size
                rows, columns = (sizes, sizes) if isinstance(sizes, int) else sizes
                module.padding = ((rows - 1) // 2, (columns - 1) // 2)

    def forward(self, x: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (super().forward(x),)
