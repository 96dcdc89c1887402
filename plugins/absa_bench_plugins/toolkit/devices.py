"""Where a model runs, in which precision, and how much memory it has there."""

import os
import platform
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import psutil
from pydantic import AfterValidator

from absa_bench import UsageError, remember

_USABLE_MEMORY = 0.9  # The rest is for activations and the system.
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
    more_gpus: tuple[str, ...] = ()
    """Those that hold the rest of a model that is too big for `device`."""

    @property
    def devices(self) -> tuple[str, ...]:
        return self.device, *self.more_gpus

    @property
    def name(self) -> str:
        return " + ".join(self.devices)

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def bytes_per_weight(self) -> int:
        return 4 if self.dtype == "float32" else 2

    @property
    def memory(self) -> int:
        """In bytes, used or not."""
        if self.kind != "cpu":
            return sum(_devices()[device]["memory"] for device in self.devices)
        limits = [psutil.virtual_memory().total]
        for file in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):
                limits.append(int(Path(file).read_text()))
        return min(limits)

    @property
    def usable_memory(self) -> float:
        """The most that weights may take."""
        return _USABLE_MEMORY * self.memory

    def with_all_gpus(self) -> Placement:
        others = [device for device in _devices() if device.startswith("cuda") and device != self.device]
        return replace(self, more_gpus=tuple(others))

    def loading_options(self) -> dict[str, Any]:
        """Arguments that make `from_pretrained` put a model here, its layers shared out evenly."""
        if not self.more_gpus:
            return {"dtype": self.dtype, "device_map": self.device}
        limits = {int(device.partition(":")[2]): _devices()[device]["memory"] for device in self.devices}
        return {"dtype": self.dtype, "device_map": "balanced", "max_memory": limits}

    @property
    def free_memory(self) -> int:
        import torch

        if self.kind == "cuda":
            torch.cuda.empty_cache()
            return len(self.devices) * min(torch.cuda.mem_get_info(device)[0] for device in self.devices)
        used = (
            torch.mps.driver_allocated_memory() if self.kind == "mps" else psutil.Process().memory_info().rss
        )
        return max(0, min(self.memory - used, psutil.virtual_memory().available))


def place(device: str = "auto", dtype: str = "auto") -> Placement:
    """Resolve `auto` to the best device there is, and to the precision that is fast on it."""
    devices = _devices()
    chosen = {"auto": next(iter(devices)), "cuda": "cuda:0"}.get(device, device)
    if chosen not in devices:
        raise UsageError(f"there is no device '{device}' on this machine; it has: {', '.join(devices)}")
    return Placement(chosen, devices[chosen]["dtype"] if dtype == "auto" else dtype)


@cache
def _devices() -> dict[str, dict[str, Any]]:
    """The devices, best first. Importing torch takes seconds, so its answer is kept until the next boot."""
    gpus = sorted(Path("/dev").glob("nvidia[0-9]*"))
    visible = {name: value for name, value in os.environ.items() if name.endswith("_VISIBLE_DEVICES")}
    machine = [platform.node(), psutil.boot_time(), sys.prefix, version("torch"), gpus, visible]
    devices: dict[str, dict[str, Any]] = remember(machine, _ask_torch)
    # A driver that failed once may work now.
    return _ask_torch() if gpus and "cuda:0" not in devices else devices


def _ask_torch() -> dict[str, dict[str, Any]]:
    import torch

    devices: dict[str, dict[str, Any]] = {}
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        gpu = torch.cuda.get_device_properties(index)
        devices[f"cuda:{index}"] = {
            "dtype": "bfloat16" if gpu.major >= 8 else "float16",
            "memory": gpu.total_memory,
        }
    if torch.backends.mps.is_available():
        devices["mps"] = {"dtype": "float16", "memory": torch.mps.recommended_max_memory()}
    # Without these instructions, 16 bits are emulated, and slower than 32.
    fast = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return devices | {"cpu": {"dtype": "bfloat16" if fast else "float32"}}
