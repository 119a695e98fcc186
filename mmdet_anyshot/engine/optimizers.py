"""How weights are grouped for an optimiser."""

from typing import Any

from mmdet.registry import OPTIM_WRAPPER_CONSTRUCTORS
from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class FewGroupsConstructor(DefaultOptimWrapperConstructor):
    """``paramwise_cfg.groups`` maps a part of a weight's name to ``lr_mult`` and other settings.

    The stock constructor makes a group of every weight, and warns about each frozen one.
    """

    def add_params(self, params: list[dict], module: nn.Module, *args: Any, **kwargs: Any) -> None:
        settings = self.paramwise_cfg['groups']
        groups: dict[str, list[nn.Parameter]] = {}
        for name, weight in module.named_parameters():
            if weight.requires_grad:
                key = next((part for part in settings if part in name), '')
                groups.setdefault(key, []).append(weight)
        for key, weights in groups.items():
            own = dict(settings.get(key, {}))
            params.append(dict(lr=self.base_lr * own.pop('lr_mult', 1), params=weights, **own))
