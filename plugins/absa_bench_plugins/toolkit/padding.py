"""Padded batches with little padding, for the models that need them."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

_SHORTEST_SHARE = 0.6


def similar_lengths(rows: Sequence[Sequence[int]], most: int = 64) -> Iterator[list[int]]:
    """The rows' indices, in groups whose shortest row is not much shorter than their longest."""
    group: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: -len(rows[index])):
        if group and (len(group) == most or len(rows[index]) < _SHORTEST_SHARE * len(rows[group[0]])):
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device, side: str = "right") -> Tensor:
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    return nn.utils.rnn.pad_sequence(tensors, True, value, side).to(device)


def padded_inputs(
    rows: Sequence[Sequence[int]], pad_id: int, device: torch.device, side: str = "right"
) -> dict[str, Tensor]:
    ids = pad(rows, -1, device, side)
    return {"input_ids": ids.masked_fill(ids < 0, pad_id), "attention_mask": (ids >= 0).long()}
