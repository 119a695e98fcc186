"""Optimisers, and how weights are grouped for them."""

from functools import partial
from typing import Any

import torch
from mmdet.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIMIZERS
from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn
from torch.optim import Optimizer

from mmdet_anyshot.models.backbones.frozen_dinov2 import has_fast_bf16


@OPTIMIZERS.register_module('TimmMuon')
def muon(params: Any, **settings: Any) -> Optimizer:
    """timm's Muon, which falls back to AdamW for whatever is no matrix."""
    from timm.optim import muon  # a second to import

    optimizer = muon.Muon(params, **settings)
    if not has_fast_bf16(optimizer.param_groups[0]['params'][0].device):
        # timm has no setting for this, and emulated bfloat16 takes a quarter of each step.
        muon.zeropower_via_newtonschulz = partial(
            muon.zeropower_via_newtonschulz, dtype=torch.float32
        )
    return optimizer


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
