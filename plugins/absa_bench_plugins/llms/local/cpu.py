"""What makes generation fast on a CPU."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from absa_bench_plugins.toolkit.devices import Placement, place


def splits_well(placement: Placement) -> bool:
    """Two halves of a CPU working apart outrun the whole, whose cores wait for each other at every step.

    More parts than two would queue for Python's interpreter lock.
    """
    return placement.kind == "cpu" and torch.get_num_threads() % 2 == 0


@contextmanager
def core_groups(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that each run torch on their share of the cores."""
    cores = torch.get_num_threads()

    def take_share() -> None:
        torch.get_num_threads()  # A thread's first call would undo the next line.
        torch.set_num_threads(max(1, cores // count))

    try:
        with ThreadPoolExecutor(count, initializer=take_share) as threads:
            yield threads
    finally:
        torch.set_num_threads(cores)


class PackedLinear(nn.Module):
    """A linear layer whose weight is already in oneDNN's layout. A row's result is the same in any batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 512)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
        return output


def pack_weights(model: nn.Module) -> bool:
    """Swap in `PackedLinear`, for inference only, if the CPU has bfloat16. Say whether any was."""
    packed = False
    if place("cpu").dtype == "bfloat16" and torch.backends.mkldnn.is_available():
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            linear = model.get_submodule(name)
            if (
                isinstance(linear, nn.Linear)
                and linear.weight.is_cpu
                and linear.weight.dtype == torch.bfloat16
            ):
                model.set_submodule(name, PackedLinear(linear))
                packed = True
    return packed
