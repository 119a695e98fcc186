"""timm's Muon, in a precision that the processor has."""

from functools import partial
from typing import Any

import torch
from mmdet.registry import OPTIMIZERS
from torch.optim import Optimizer

from mmdet_anyshot.compat.device import has_fast_bf16


@OPTIMIZERS.register_module('TimmMuon')
def timm_muon(params: Any, **settings: Any) -> Optimizer:
    """It falls back to AdamW for whatever is no matrix."""
    from timm.optim import muon  # a second to import

    optimizer = muon.Muon(params, **settings)
    if not has_fast_bf16(optimizer.param_groups[0]['params'][0].device):
        # timm has no setting for this, and emulated bfloat16 takes a quarter of each step.
        muon.zeropower_via_newtonschulz = partial(
            muon.zeropower_via_newtonschulz, dtype=torch.float32
        )
    return optimizer
