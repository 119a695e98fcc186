"""Running training, and saving models."""

from mmdet_anyshot.compat.cpu import CpuAmpOptimWrapper
from mmdet_anyshot.compat.loop import ResumableIterLoop
from mmdet_anyshot.compat.muon import timm_muon
from mmdet_anyshot.compat.runner import AnyShotRunner
from mmdet_anyshot.engine.hooks import PrepareTrainingHook
from mmdet_anyshot.engine.optimizers import FewGroupsConstructor
from mmdet_anyshot.engine.progress import ProgressHook

__all__ = [
    'AnyShotRunner',
    'CpuAmpOptimWrapper',
    'FewGroupsConstructor',
    'PrepareTrainingHook',
    'ProgressHook',
    'ResumableIterLoop',
    'timm_muon',
]
