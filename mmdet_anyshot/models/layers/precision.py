"""Keeping sensitive arithmetic out of mixed precision."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

Function = TypeVar('Function', bound=Callable[..., Any])


def in_float32(function: Function) -> Function:
    """Run ``function`` with autocast off and its positional float tensors in float32."""

    @functools.wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        device = next(arg for arg in args if isinstance(arg, Tensor)).device
        raised = [a.float() if isinstance(a, Tensor) and a.is_floating_point() else a for a in args]
        with torch.autocast(device.type, enabled=False):
            return function(*raised, **kwargs)

    return cast(Function, wrapped)
