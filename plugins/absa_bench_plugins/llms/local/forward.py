"""One forward pass of a stock transformers model over packed sequences."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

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


def forward(model: Any, slots: Slots, feeds: Sequence[Feed]) -> Tensor:
    """The logits that are read, in order. Call it under `packed_attention`."""

    def joined(parts: Sequence[Any]) -> Tensor:
        return torch.from_numpy(np.concatenate(parts)).to(model.device, torch.long)

    ends = np.cumsum([feed.new for feed in feeds])
    with torch.inference_mode():
        logits: Tensor = model(
            input_ids=joined([feed.ids[-feed.new :] for feed in feeds])[None],
            position_ids=joined([np.arange(len(feed.ids) - feed.new, len(feed.ids)) for feed in feeds])[None],
            # A list, since the last layer may be on another device than the first.
            logits_to_keep=[
                at for feed, end in zip(feeds, ends, strict=True) for at in range(end - feed.reads, end)
            ],
            use_cache=False,
            step=Step(slots, [(feed.slots, feed.new) for feed in feeds]),
        ).logits
    return logits[0]


@contextmanager
def packed_attention(model: Any) -> Iterator[None]:
    usual = model.config._attn_implementation
    model.config._attn_implementation = attention.NAME
    try:
        yield
    finally:
        model.config._attn_implementation = usual
