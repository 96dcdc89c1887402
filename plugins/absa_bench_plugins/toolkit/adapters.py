"""Low-rank adapters (Hu et al. 2022): train a small correction to a frozen encoder's products."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from absa_bench_plugins.toolkit.trained import Adaptable
from absa_bench_plugins.toolkit.training import mixed_precision

_RANK = 16
_ADAPTED = ("attention.self.query", "attention.self.value", "attention.output.dense", "intermediate.dense")


class _Corrected(nn.Module):
    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, _RANK, bias=False)
        self.up = nn.Parameter(torch.zeros(_RANK, frozen.out_features))

    def forward(self, states: Tensor) -> Tensor:
        corrected: Tensor = self.frozen(states) + self.down(states) @ self.up
        return corrected


def adapt(model: Any, options: Adaptable) -> None:
    """With `adapted_layers`, freeze the model, with its matrices in the type that they are multiplied in."""
    if not options.adapted_layers:
        return
    for module in model.requires_grad_(False).modules():
        if isinstance(module, nn.Linear):
            module.to(getattr(torch, options.placement.dtype))
    for layer in model.base_model.encoder.layer[-options.adapted_layers :]:
        for name in _ADAPTED:
            layer.set_submodule(name, _Corrected(layer.get_submodule(name)))


def predicting(options: Adaptable) -> AbstractContextManager[object]:
    """The arithmetic that a model needs after `adapt`."""
    return mixed_precision(options.placement) if options.adapted_layers else nullcontext()
