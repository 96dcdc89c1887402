"""One forward pass of a stock transformers model over packed sequences."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from absa_bench_plugins.llms.local import attention
from absa_bench_plugins.llms.local.attention import Indices, Slots, Step
from absa_bench_plugins.llms.local.vocabulary import Tokens


@dataclass(frozen=True)
class Feed:
    """A sequence in a forward pass: the last `new` tokens are run, and the last `reads` get logits."""

    ids: Tokens
    slots: Indices
    new: int
    reads: int


@dataclass
class _Pass:
    step: Step
    layers: int | None
    read: list[int]
    """The positions that get logits. A list, since the last layer may be on another device than the first."""
    whole: Tensor | None = None
    """The input of the last feed-forward block, if only the positions that are read went through it."""


_PASS: ContextVar[_Pass] = ContextVar("pass")


def forward(model: Any, slots: Slots, feeds: Sequence[Feed]) -> Tensor:
    """The logits that are read, in order. Call it under `packed_attention`."""

    def joined(parts: Sequence[Any]) -> Tensor:
        return torch.from_numpy(np.concatenate(parts)).to(model.device, torch.long)

    ends = np.cumsum([feed.new for feed in feeds])
    read = [at for feed, end in zip(feeds, ends, strict=True) for at in range(end - feed.reads, end)]
    step = Step(slots, [(feed.slots, feed.new) for feed in feeds])
    with torch.inference_mode(), ExitStack() as during:
        layers = getattr(model.config.get_text_config(), "num_hidden_layers", None)
        during.callback(_PASS.reset, _PASS.set(_Pass(step, layers, read)))
        logits: Tensor = model(
            input_ids=joined([feed.ids[-feed.new :] for feed in feeds])[None],
            position_ids=joined([np.arange(len(feed.ids) - feed.new, len(feed.ids)) for feed in feeds])[None],
            logits_to_keep=read,
            use_cache=False,
            step=step,
        ).logits
    return logits[0]


@contextmanager
def packed_attention(model: Any) -> Iterator[None]:
    with ExitStack() as changes:
        changes.callback(setattr, model.config, "_attn_implementation", model.config._attn_implementation)
        model.config._attn_implementation = attention.NAME
        for last in [module for name, module in model.named_modules() if name.endswith(".mlp")][-1:]:
            changes.enter_context(last.register_forward_pre_hook(_keep_read))
            changes.enter_context(last.register_forward_hook(_restore_places))
        yield


def _keep_read(block: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """After the last attention, nothing depends on a position that gets no logits."""
    now = _PASS.get()
    if now.step.layer == now.layers and [each.ndim for each in inputs] == [3]:
        now.whole = inputs[0]
        return (now.whole[:, now.read],)
    return inputs


def _restore_places(block: nn.Module, inputs: Any, output: Any) -> Any:
    if (now := _PASS.get()).whole is None:
        return output
    states, *others = output if isinstance(output, tuple) else [output]  # Some add a router's scores.
    placed = torch.zeros_like(now.whole, dtype=states.dtype, device=states.device)
    placed[:, now.read] = states
    return (placed, *others) if isinstance(output, tuple) else placed
