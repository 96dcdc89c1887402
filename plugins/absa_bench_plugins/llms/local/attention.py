"""Causal attention for many sequences packed into one row, whose keys and values live in shared slots.

A sequence is a list of slots, one for each token, and sequences with a common prefix list the same slots. A
forward pass writes the new tokens' slots, then gathers each sequence's own. Keys are always laid out by
position and padded at the end, so a token's result does not depend on what it is packed with.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AttentionInterface

NAME = "absa_bench_packed"

Indices = NDArray[np.int64]

_QUERY_BLOCK = 64
_HEIGHTS = (2, 4, 8, 16, 32, 48, _QUERY_BLOCK)
_KEY_STEP = 32
_GATHER_COST = 4  # Fetching a key takes about as long as this many queries' use of it.
# The most keys in a group, and the most query-key pairs of padding.
_CPU_GROUP, _GPU_GROUP = (4_096, 3_000), (32_768, 2**20)
_SMALL_SCORE = 32
_PLAIN_PRODUCTS: WeakKeyDictionary[torch.nn.Module, bool] = WeakKeyDictionary()
_IGNORED_ARGUMENTS = {
    "dropout",
    "position_ids",
    "use_cache",
    "sliding_window",
    "is_causal",
    "output_attentions",
}


class UnsupportedError(Exception):
    """The model asks attention for something that is not implemented here."""


class Slots:
    """Each layer's keys and values. On a CPU, memory is taken only as slots are first used."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.layers: dict[int, list[Tensor]] = {}
        self._free = list(range(capacity - 1, -1, -1))
        self._reserved = 0
        self._users = np.zeros(capacity, np.int32)

    def enlarged(self, capacity: int) -> Slots:
        """Empty slots of the same shape. Made during a pass, they would displace its working memory."""
        slots = Slots(capacity)
        for layer, states in self.layers.items():
            slots.layers[layer] = [each.new_empty(capacity, *each.shape[1:]) for each in states]
        return slots

    def reserve(self, count: int) -> bool:
        """Set aside that many to `take` later, if there are enough."""
        enough = self._reserved + count <= len(self._free)
        self._reserved += count * enough
        return enough

    def take(self, count: int) -> Indices:
        slots = np.array([self._free.pop() for _ in range(count)], np.int64)
        self._reserved -= len(slots)
        return self.share(slots)

    def share(self, slots: Indices) -> Indices:
        self._users[slots] += 1
        return slots

    def release(self, slots: Indices, unused: int = 0) -> None:
        self._reserved -= unused
        self._users[slots] -= 1
        self._free += slots[self._users[slots] == 0][::-1].tolist()

    @property
    def bytes_each(self) -> int:
        return sum(tensor[0].nbytes for layer in self.layers.values() for tensor in layer)

    def write(self, layer: int, slots: Tensor, *states: Tensor) -> list[Tensor]:
        """Save keys and values shaped (token, head, dim). Return all the layer's, as (slot x head, dim)."""
        if layer not in self.layers:
            self.layers[layer] = [each.new_empty(self.capacity, *each.shape[1:]) for each in states]
        pairs = zip(self.layers[layer], states, strict=True)
        return [kept.index_copy_(0, slots, new).flatten(0, 1) for kept, new in pairs]


@dataclass(frozen=True)
class _Block:
    """Up to `_QUERY_BLOCK` neighbouring queries of a sequence, and the slots up to the last of them."""

    start: int
    count: int
    slots: Indices

    @property
    def height(self) -> int:
        return next(height for height in _HEIGHTS if height >= self.count)

    @property
    def width(self) -> int:
        return -(-len(self.slots) // _KEY_STEP) * _KEY_STEP


class _Group:
    """Blocks of one height, the widest first, as one padded batch of (block, key head)."""

    def __init__(self, blocks: list[_Block], query: Tensor, heads: int) -> None:
        starts, counts, lengths = np.array([(each.start, each.count, len(each.slots)) for each in blocks]).T
        height, width = blocks[0].height, blocks[0].width
        # Padding repeats a real query or key, so that nothing unwritten is ever read.
        offsets = np.minimum(np.arange(height), counts[:, None] - 1)
        slots = np.stack([each.slots.take(np.arange(width), mode="clip") for each in blocks])
        by_head = np.arange(heads)[:, None]
        self.queries = ((starts[:, None] + offsets)[:, None] * heads + by_head).ravel()
        self.keys = torch.from_numpy(slots[:, None] * heads + by_head).to(query.device)
        positions = torch.from_numpy((lengths - counts)[:, None] + offsets).to(query.device)
        hidden = torch.arange(width, device=query.device) > positions[:, :, None]
        bias = torch.zeros_like(hidden, dtype=query.dtype).masked_fill_(hidden, torch.finfo(query.dtype).min)
        self.bias = bias.repeat_interleave(query.shape[1] // heads, dim=1)[:, None]
        self.first_hidden = int((lengths - counts).min()) // _KEY_STEP * _KEY_STEP
        self.shape = len(blocks), heads, -1

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, out: Tensor, plainly: bool) -> None:
        queries = queries.view(*self.shape, keys.shape[-1])
        keys, values = torch.embedding(keys, self.keys), torch.embedding(values, self.keys)
        out = out.view(*self.shape, values.shape[-1])
        if plainly:
            scores = queries @ keys.mT
            scores[..., self.first_hidden :].add_(self.bias[..., self.first_hidden :])
            torch.matmul(torch.softmax(scores, -1, out=scores), values, out=out)
        else:
            out.copy_(
                torch.nn.functional.scaled_dot_product_attention(queries, keys, values, self.bias, scale=1)
            )


class Step:
    """The attention of one forward pass. Each sequence comes as its slots and how many of them are new."""

    def __init__(self, slots: Slots, sequences: Sequence[tuple[Indices, int]]) -> None:
        self.slots = slots
        self.layer = 0
        # A model's layers may be on several devices.
        self._written = cache(torch.from_numpy(np.concatenate([each[-new:] for each, new in sequences])).to)
        self._blocks, start = [], 0
        for each, new in sequences:
            for done in range(0, new, _QUERY_BLOCK):
                count = min(_QUERY_BLOCK, new - done)
                self._blocks.append(_Block(start + done, count, each[: len(each) - new + done + count]))
            start += new
        self._layouts: dict[tuple[int, int, torch.device], tuple[list[_Group], Tensor, Tensor]] = {}

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float, plainly: bool) -> Tensor:
        """All three are shaped (token, head, dim), and so is the result."""
        keys, values = self.slots.write(self.layer, self._written(key.device), key, value)
        self.layer += 1
        tokens, query_heads, heads = len(query), query.shape[1], key.shape[1]
        if (shape := (query_heads, heads, key.device)) not in self._layouts:
            self._layouts[shape] = self._lay_out(query, heads)
        groups, spread, collect = self._layouts[shape]
        # The query heads that share a key head count as more queries.
        queries = query.reshape(tokens * heads, -1).index_select(0, spread).mul_(scale)
        output = queries.new_empty(len(queries), query_heads // heads * value.shape[-1])
        sizes = [len(group.queries) for group in groups]
        for group, own, out in zip(groups, queries.split(sizes), output.split(sizes), strict=True):
            group.attend(own, keys, values, out, plainly)
        return output.index_select(0, collect).view(tokens, query_heads, -1)

    def _lay_out(self, query: Tensor, heads: int) -> tuple[list[_Group], Tensor, Tensor]:
        groups = [_Group(blocks, query, heads) for blocks in _grouped(self._blocks, query.is_cpu)]
        spread = np.concatenate([group.queries for group in groups])
        collect = np.unique(spread, return_index=True)[1]
        return groups, torch.from_numpy(spread).to(query.device), torch.from_numpy(collect).to(query.device)


def _grouped(blocks: list[_Block], on_cpu: bool) -> Iterator[list[_Block]]:
    """Batch the blocks while their padding costs less than another batch would."""
    most_keys, most_padding = _CPU_GROUP if on_cpu else _GPU_GROUP
    for _, alike in groupby(
        sorted(blocks, key=lambda each: (each.height, -each.width)), lambda each: each.height
    ):
        widest, *others = alike
        group, padding = [widest], 0
        for block in others:
            padding += (group[0].width - block.width) * (block.height + _GATHER_COST)
            if padding > most_padding or len(group) * group[0].width >= most_keys:
                yield group
                group, padding = [], 0
            group.append(block)
        yield group


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    step: Step,
    scaling: float | None = None,
    **arguments: Any,
) -> tuple[Tensor, None]:
    extra = {
        name for name, given in arguments.items() if given is not None and given is not False
    } - _IGNORED_ARGUMENTS
    if extra or attention_mask is not None or not getattr(module, "is_causal", True):
        raise UnsupportedError(", ".join(sorted(extra)) or "its own mask")
    query, key, value = (each[0].transpose(0, 1).to(value.dtype) for each in (query, key, value))
    scale = scaling or query.shape[-1] ** -0.5
    if module not in _PLAIN_PRODUCTS:  # Settled by the model's trial, so always on the same tokens.
        _PLAIN_PRODUCTS[module] = _suits_plain_products(query, key, scale)
    return step.attend(query, key, value, scale, _PLAIN_PRODUCTS[module])[None], None


def _suits_plain_products(query: Tensor, key: Tensor, scale: float) -> bool:
    """On a CPU in bfloat16 they take half the time of the fused kernel, but they round the scores.

    That is lost among the model's other roundings only in layers whose scores are small.
    """
    if not query.is_cpu or query.dtype != torch.bfloat16:
        return False
    scores = torch.einsum("qhgd,khd->qhgk", query.unflatten(1, (key.shape[1], -1)).float(), key.float())
    return bool(scale * scores.abs().max() < _SMALL_SCORE)


AttentionInterface.register(NAME, _attention)
