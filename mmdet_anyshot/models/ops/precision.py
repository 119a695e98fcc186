"""Keeping sensitive arithmetic out of mixed precision."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def in_float32[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run ``function`` with autocast off and its positional float tensors in float32."""

    @functools.wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        device = next(arg for arg in args if isinstance(arg, Tensor)).device
        raised: Any = [
            a.float() if isinstance(a, Tensor) and a.is_floating_point() else a for a in args
        ]
        with torch.autocast(device.type, enabled=False):
            return function(*raised, **kwargs)

    return wrapped
