"""Run a transformers encoder on texts of different lengths, with no work spent on padding."""

from collections.abc import Sequence
from itertools import accumulate, chain, groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from absa_bench_plugins.toolkit.padding import padded_inputs, similar_lengths

_NAME = "absa_bench_unpadded"
_BERT_FAMILY = {"bert", "roberta", "xlm-roberta"}  # Only their attention and positions look across tokens.
_TOKENS_AT_ONCE = 8192

Rows = Sequence[Sequence[int]]


def token_states(model: Any, rows: Rows, segments: Rows | None = None) -> list[Tensor]:
    """The last hidden states of each row of token ids. Only the BERT family takes `segments`."""
    states: dict[int, Tensor] = {}
    if model.config.model_type in _BERT_FAMILY:
        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        passes = {
            index: end // _TOKENS_AT_ONCE
            for index, end in zip(order, accumulate(len(rows[i]) for i in order), strict=True)
        }
        for _, alike in groupby(order, passes.__getitem__):
            group = list(alike)
            types = [segments[index] if segments else [0] * len(rows[index]) for index in group]
            states |= zip(group, _in_one_row(model, [rows[index] for index in group], types), strict=True)
    else:
        for group in similar_lengths(rows):
            inputs = padded_inputs(
                [rows[index] for index in group], model.config.pad_token_id or 0, model.device
            )
            states |= zip(group, model(**inputs).last_hidden_state, strict=True)
    return [states[index][: len(row)] for index, row in enumerate(rows)]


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
        runs=[(len(list(alike)), length) for length, alike in groupby(lengths)],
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
        output = nn.functional.scaled_dot_product_attention(
            queries, keys, values, None, dropout, scale=scaling
        )
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)[None], None


AttentionInterface.register(_NAME, _attention)
