"""The plain path: padded batches through transformers' own `generate`, for any architecture."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from absa_bench_plugins.llms.local.eligibility import ignores_padding
from absa_bench_plugins.llms.local.rows import Generation, Row, Scoring, require_finite
from absa_bench_plugins.toolkit.padding import padded_inputs

_ROWS = 32
_GENERATED_TOKENS = 16_384
_SCORED_TOKENS = 1_024  # Fewer, because every position gets logits.


class Padded:
    name = "padded"

    def __init__(self, model: Any) -> None:
        self.model = model

    @cached_property
    def _may_pad(self) -> bool:
        return ignores_padding(self.model)

    def run(self, rows: Sequence[Row], most_rows: int | None, share: float) -> Iterator[Row]:
        """Finish the rows, using `share` of the usual memory."""
        for kind, tokens in ((Generation, _GENERATED_TOKENS), (Scoring, _SCORED_TOKENS)):
            queue: list[Any] = sorted(
                (row for row in rows if isinstance(row, kind)), key=lambda row: len(row.ids)
            )
            while queue:  # The longest first: if memory is short, that shows at once.
                count = max(1, int(share * min(most_rows or _ROWS, tokens // queue[-1].size)))
                batch = [row for row in queue[-count:] if self._may_pad or len(row.ids) == len(queue[-1].ids)]
                del queue[-len(batch) :]
                started = time.perf_counter()
                (self._generate if kind is Generation else self._score)(batch)
                seconds = (time.perf_counter() - started) / len(batch)
                for row in batch:
                    row.seconds += seconds
                    yield row

    def _generate(self, rows: list[Generation]) -> None:
        def finished(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
            done = [row.add(token) for row, token in zip(rows, ids[:, -1].tolist(), strict=True)]
            return torch.tensor(done, device=ids.device)

        def chosen(ids: Tensor, scores: Tensor) -> Tensor:
            require_finite(scores.amax(-1).tolist())
            if not rows[0].temperature:
                return scores
            return torch.stack([row.perturb(each) for row, each in zip(rows, scores, strict=True)])

        self.model.generate(
            **self._inputs(rows, "left"), stopping_criteria=[finished], logits_processor=[chosen]
        )

    @torch.inference_mode()
    def _score(self, rows: list[Scoring]) -> None:
        logits = self.model(**self._inputs(rows, "right"), use_cache=False).logits
        for row, each in zip(rows, logits, strict=True):
            row.read(each[len(row.ids) - row.reads : len(row.ids)])

    def _inputs(self, rows: Sequence[Row], side: str) -> dict[str, Tensor]:
        pad = self.model.generation_config.pad_token_id
        return padded_inputs([row.ids.tolist() for row in rows], pad, self.model.device, side)
