"""Run a transformers encoder on texts of different lengths, with no work spent on padding."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

_NAME = "absa_bench_unpadded"
_BERT_FAMILY = {"bert", "roberta", "xlm-roberta"}  # Only their attention and positions look across tokens.
_PADDED_ROWS = 32


def token_states(model: Any, rows: Sequence[Tensor]) -> Sequence[Tensor]:
    """The last hidden states of each row of token ids. Rows sorted by length are the fastest."""
    if model.config.model_type not in _BERT_FAMILY:
        batches = [rows[at : at + _PADDED_ROWS] for at in range(0, len(rows), _PADDED_ROWS)]
        return [states for batch in batches for states in _padded(model, batch)]
    lengths = [len(row) for row in rows]
    first_position = getattr(model.embeddings, "padding_idx", -1) + 1
    ids = torch.cat(list(rows))[None]
    model.config._attn_implementation = _NAME
    states: Tensor = model(
        input_ids=ids,
        token_type_ids=torch.zeros_like(ids),
        position_ids=torch.cat([torch.arange(length) for length in lengths]).to(ids)[None] + first_position,
        runs=[(len(list(alike)), length) for length, alike in groupby(lengths)],
    ).last_hidden_state
    return list(states[0].split(lengths))


def _padded(model: Any, rows: Sequence[Tensor]) -> list[Tensor]:
    ids = nn.utils.rnn.pad_sequence(list(rows), True, -1)
    output = model(
        input_ids=ids.masked_fill(ids < 0, model.config.pad_token_id or 0), attention_mask=ids >= 0
    )
    return [states[: len(row)] for states, row in zip(output.last_hidden_state, rows, strict=True)]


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
