"""Cheap dropout for training on a CPU, where torch draws a whole random number for every element."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import dropout
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


def dropped(states: Tensor, share: float) -> Tensor:
    """Each 64 random bits decide four elements."""
    bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view(states.shape)
    kept = draws >= int(share * _LEVELS) - _LEVELS // 2
    return (states * kept.to(states.dtype)).mul_(1 / (1 - share))


class CheapDropout(TorchFunctionMode):
    """Within it, any model's dropout on the CPU is `dropped`."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is dropout and args[0].is_cpu and kwargs["training"] and 0 < kwargs["p"] < 1:
            return dropped(args[0], kwargs["p"])
        return function(*args, **(kwargs or {}))
