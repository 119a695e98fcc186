"""The C library's allocator, for processes that are ours alone."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_KEPT, _LARGEST_BLOCK = 256 * 2**20, 32 * 2**20  # bytes; glibc allows no larger block


def keep_freed_memory() -> None:
    """glibc hands each photo's tokens back to the system, and then faults their pages in again."""
    if platform.libc_ver()[0] == 'glibc':
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK)
        mallopt(_M_TRIM_THRESHOLD, _KEPT)
