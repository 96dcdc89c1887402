"""How torch uses memory on a CPU."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_memory() -> None:
    """Process-wide settings for passes whose shapes are new each time. Call it before the first one."""
    # oneDNN and torch each keep a thousand compiled kernels, with their buffers, that would never run again.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
    # glibc hands large freed blocks back to the kernel, which then has to clear them for the next layer.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        # Older versions refuse the second, which has room for the gradient of a 50,000-word embedding table.
        for threshold in (2**25, 2**28):
            libc.mallopt(_M_MMAP_THRESHOLD, threshold)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_ARENA_MAX, 1)  # The heaps of other threads would ignore both.


@contextmanager
def no_compiled_kernels() -> Iterator[None]:
    """Turn oneDNN off for a transformer in float32, where it would run only the activation, and no faster.

    It keeps a kernel for each new shape, and each splits a free block, so the heap would keep growing.
    """
    import torch
    from torch.backends import mkldnn

    # The switch is the whole process's: if it is off already, it is for another thread to turn back on.
    untouched = torch.is_autocast_enabled("cpu") or not mkldnn.enabled
    others = dict.fromkeys(["deterministic", "allow_tf32", "fp32_precision"])
    with nullcontext() if untouched else mkldnn.flags(enabled=False, **others):
        yield
