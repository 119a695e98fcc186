"""What MMEngine does only on a GPU: joining ranks, and mixed precision."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from mmdet.registry import OPTIM_WRAPPERS
from mmengine.device import get_device
from mmengine.dist import init_dist, is_distributed
from mmengine.optim import OptimWrapper
from torch import nn

from mmdet_anyshot.errors import AnyShotError


def on_cpu() -> bool:
    return get_device() == 'cpu'


def take_ranks_from_slurm(port: int | None) -> None:
    names = {'RANK': 'PROCID', 'LOCAL_RANK': 'LOCALID', 'WORLD_SIZE': 'NTASKS'}
    os.environ.update({ours: os.environ[f'SLURM_{theirs}'] for ours, theirs in names.items()})
    # Jobs that share a node must not share a port.
    own_port = 20000 + int(os.environ['SLURM_JOB_ID']) % 10000
    os.environ.setdefault('MASTER_PORT', str(port or own_port))
    if 'MASTER_ADDR' not in os.environ:
        command = ['scontrol', 'show', 'hostname', os.environ['SLURM_NODELIST']]
        os.environ['MASTER_ADDR'] = subprocess.check_output(command, text=True).split()[0]


def join_ranks(launcher: str, env_cfg: dict) -> None:
    """Start the process group, once: by MMEngine on an accelerator, and with gloo on CPUs."""
    if launcher == 'none' or is_distributed():
        return
    settings = env_cfg.get('dist_cfg', {})
    if not on_cpu():
        init_dist(launcher, **settings)
        return
    if launcher == 'slurm':
        take_ranks_from_slurm(settings.get('port'))
    elif launcher != 'pytorch':
        raise AnyShotError(f"Without a GPU the launcher is 'pytorch' or 'slurm', not {launcher!r}.")
    torch.distributed.init_process_group(
        'gloo', timeout=timedelta(seconds=settings.get('timeout', 1800))
    )


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """bfloat16 autocast, which has float32's range and so needs no loss scaling."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast('cpu', torch.bfloat16):
            yield
