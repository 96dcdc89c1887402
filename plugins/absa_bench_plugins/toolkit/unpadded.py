"""Run a transformers encoder on texts of different lengths, with no work spent on padding."""

from collections.abc import Sequence, Sized
from copy import copy
from itertools import accumulate, chain, groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from absa_bench_plugins.toolkit.dropout import dropped
from absa_bench_plugins.toolkit.padding import padded_inputs, similar_lengths
from absa_bench_plugins.toolkit.trained import BERT_FAMILY

_NAME = "absa_bench_unpadded"
_TOKENS_AT_ONCE = 8192
_LONG = 96  # Below it, compiling a 16-bit product for each length costs more than it saves.

Rows = Sequence[Sequence[int]]


def token_states(model: Any, rows: Rows, segments: Rows | None = None) -> list[Tensor]:
    """The last hidden states of each row of token ids. Only the BERT family takes `segments`."""
    states: dict[int, Tensor] = {}
    if model.config.model_type in BERT_FAMILY:
        for group in _passes(rows):
            types = [segments[index] if segments else [0] * len(rows[index]) for index in group]
            states |= zip(group, _in_one_row(model, [rows[index] for index in group], types), strict=True)
    else:
        for group in similar_lengths(rows):
            inputs = padded_inputs(
                [rows[index] for index in group], model.config.pad_token_id or 0, model.device
            )
            states |= zip(group, model(**inputs).last_hidden_state, strict=True)
    return [states[index][: len(row)] for index, row in enumerate(rows)]


def bart_states(encoder: Any, rows: Sequence[Tensor]) -> list[Tensor]:
    """The last hidden states of BART's encoder for each row of input embeddings."""
    if encoder.config._attn_implementation != _NAME:
        own = copy(encoder.config)  # The decoder, which shares it, keeps its usual attention.
        own._attn_implementation = _NAME
        for module in encoder.modules():
            if hasattr(module, "config"):
                module.config = own
    states: dict[int, Tensor] = {}
    for group in _passes(rows):
        lengths = [len(rows[index]) for index in group]
        positions = torch.cat([torch.arange(length) for length in lengths]).to(encoder.device)
        hidden = torch.cat([rows[index] for index in group]) + encoder.embed_positions(
            None, position_ids=positions
        )
        hidden = nn.functional.dropout(encoder.layernorm_embedding(hidden), encoder.dropout, encoder.training)
        for layer in encoder.layers:
            hidden = layer(hidden, None, runs=_runs(lengths))
        states |= zip(group, hidden[0].split(lengths), strict=True)
    return [states[index] for index in range(len(rows))]


def _passes(rows: Sequence[Sized]) -> list[list[int]]:
    """The rows' indices by length, cut into passes of bounded size."""
    order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
    ends = dict(zip(order, accumulate(len(rows[index]) for index in order), strict=True))
    return [list(group) for _, group in groupby(order, lambda index: ends[index] // _TOKENS_AT_ONCE)]


def _runs(lengths: Sequence[int]) -> list[tuple[int, int]]:
    return [(len(list(alike)), length) for length, alike in groupby(lengths)]


def _in_one_row(model: Any, rows: Rows, segments: Rows) -> Sequence[Tensor]:
    def joined(parts: Rows) -> Tensor:
        return torch.tensor([list(chain.from_iterable(parts))], device=model.device)

    lengths = [len(row) for row in rows]
    first = getattr(model.embeddings, "padding_idx", -1) + 1
    model.config._attn_implementation = _NAME
    states: Tensor = model(
        input_ids=joined(rows),
        token_type_ids=joined(segments),
        position_ids=joined([range(first, first + length) for length in lengths]),
        runs=_runs(lengths),
    ).last_hidden_state
    return list(states[0].split(lengths))


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    runs: list[tuple[int, int]],
    dropout: float,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """The texts lie in one row. Each run of `count` texts of one `length` is a batch that needs no mask."""
    sizes = [count * length for count, length in runs]
    pieces = [each[0].transpose(0, 1).split(sizes) for each in (query, key, value)]
    outputs = []
    for run, *parts in zip(runs, *pieces, strict=True):
        queries, keys, values = (part.unflatten(0, run).transpose(1, 2) for part in parts)
        if dropout and query.is_cpu and run[1] >= _LONG:  # With dropout, torch's own is in float32.
            output = dropped(((queries * scaling) @ keys.mT).softmax(-1), dropout) @ values
        else:
            output = nn.functional.scaled_dot_product_attention(
                queries, keys, values, None, dropout, scale=scaling
            )
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)[None], None


AttentionInterface.register(_NAME, _attention)
