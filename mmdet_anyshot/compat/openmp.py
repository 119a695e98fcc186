"""Undo what an OpenCV built on OpenMP, as conda-forge's is, does to PyTorch's threads."""

import ctypes

import torch


def keep_thread_teams_whole() -> None:
    """Importing OpenCV lets OpenMP start fewer threads than asked for while the machine is busy.

    oneDNN's convolutions then wait for ever on the missing ones.
    """
    # PyTorch's own library leads to the OpenMP that it uses, if it uses one.
    if set_dynamic := getattr(ctypes.CDLL(torch._C.__file__), 'omp_set_dynamic', None):
        set_dynamic(0)
