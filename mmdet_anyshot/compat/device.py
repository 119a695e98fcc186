"""Where models run. MMEngine's ``get_device`` is the one place that says so."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import torch
from mmengine.device import get_device, utils

from mmdet_anyshot.errors import AnyShotError


def avoid_mps() -> None:
    """MMEngine would pick Apple's GPU, whose tensors its own ``InstanceData`` cannot index with."""
    if get_device() == 'mps':
        utils.DEVICE = 'cpu'


def chosen_device(name: str | None = None) -> str:
    """``name`` once checked, or by default the GPU if there is one on which all our ops work."""
    gpus = [f'cuda:{index}' for index in range(torch.cuda.device_count())]
    usable = list(dict.fromkeys([get_device(), 'cpu', *['cuda'] * bool(gpus), *gpus]))
    if name and name not in usable:
        why = " MMEngine does not work on Apple's GPU." * (name == 'mps')
        raise AnyShotError(f'--device is {name!r}.{why} Here it can be {" or ".join(usable)}.')
    return name or usable[0]


@contextmanager
def running_on(device: str | None) -> Iterator[None]:
    """The Runner takes no device, so this changes the default while it runs."""
    with mock.patch.object(utils, 'DEVICE', chosen_device(device)):
        yield


def processor_has(*features: str) -> bool:
    """Whether it has any of these, by the names of ``torch.cpu.get_capabilities``."""
    return any(map(torch.cpu.get_capabilities().get, features))


def has_fast_bf16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware; emulated, it is slower than float32."""
    if device.type == 'cuda':
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == 'cpu' and processor_has('avx512_bf16')
