"""Where a model runs, in which precision, and how much memory it has there."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import psutil
from pydantic import AfterValidator

from absa_bench import UsageError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _valid_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise ValueError("a device is auto, cpu, mps, cuda or cuda:N")
    return device


Device = Annotated[str, AfterValidator(_valid_device)]
DType = Literal["auto", "float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class Placement:
    device: str
    dtype: str

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def bytes_per_weight(self) -> int:
        return 4 if self.dtype == "float32" else 2

    @property
    def memory(self) -> int:
        """The device's memory in bytes, used or not."""
        import torch

        if self.kind == "cuda":
            return int(torch.cuda.get_device_properties(self.device).total_memory)
        if self.kind == "mps":
            return torch.mps.recommended_max_memory()
        limits = [psutil.virtual_memory().total]
        for file in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):
                limits.append(int(Path(file).read_text()))
        return min(limits)


def place(device: str = "auto", dtype: str = "auto") -> Placement:
    """Resolve `auto` to the best device there is, and to the precision that is fast on it."""
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    present = [*gpus, *["mps"] * torch.backends.mps.is_available(), "cpu"]
    chosen = {"auto": present[0], "cuda": "cuda:0"}.get(device, device)
    if chosen not in present:
        raise UsageError(f"there is no device '{device}' on this machine; it has: {', '.join(present)}")
    return Placement(chosen, _fast_dtype(chosen) if dtype == "auto" else dtype)


def _fast_dtype(device: str) -> str:
    import torch

    if device == "cpu":  # Without these instructions, 16 bits are emulated, and slower than 32.
        features = torch.cpu.get_capabilities()
        return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"
    return "bfloat16" if device != "mps" and torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
