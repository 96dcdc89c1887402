"""Load a model, and answer requests by the fastest path that is exact for it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from absa_bench import AbsaBenchError, Reply, Request
from absa_bench_plugins.llms.local.attention import Slots
from absa_bench_plugins.llms.local.baichuan import is_baichuan, load_baichuan, load_baichuan_tokenizer
from absa_bench_plugins.llms.local.cpu import pack_weights
from absa_bench_plugins.llms.local.eligibility import exact_length, trial_slots
from absa_bench_plugins.llms.local.options import LocalLLM
from absa_bench_plugins.llms.local.packed import Packed
from absa_bench_plugins.llms.local.padded import Padded
from absa_bench_plugins.llms.local.rows import Generation, Row, Scoring
from absa_bench_plugins.llms.local.vocabulary import Vocabulary
from absa_bench_plugins.toolkit.loading import end_tokens, load_model, load_tokenizer

_ENCODED_AT_ONCE = 500
_SMALLEST_SHARE = 2**-13
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory")  # As MPS and the CPU say it.


class LocalEngine:
    def __init__(self, llm: LocalLLM) -> None:
        self.llm = llm
        tokenizer = load_baichuan_tokenizer(llm) if is_baichuan(llm) else load_tokenizer(llm)
        if llm.chat and not tokenizer.chat_template:
            raise AbsaBenchError("it has no chat template; set chat: false")
        model, slots = _load(llm)
        config = model.config.get_text_config()
        ends = end_tokens(tokenizer, config, model.generation_config)
        # Only the end tokens are taken from the checkpoint: its penalties and sampling must not apply.
        model.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=llm.max_tokens,
            eos_token_id=sorted(ends) or None,
            pad_token_id=min(ends, default=0),
        )
        self.vocabulary = Vocabulary(tokenizer, llm.chat, ends)
        limits = [llm.context, getattr(config, "max_position_embeddings", None)]
        self.context = min(filter(None, limits), default=tokenizer.model_max_length)
        self.model = model
        self._paths: list[tuple[Packed | Padded, float]] = [(Padded(model), inf)]
        if slots:
            self._paths.insert(0, (Packed(model, llm.placement, slots), exact_length(model)))

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply | Exception]]:
        rows: dict[Packed | Padded, list[Row]] = defaultdict(list)
        for row in self._rows(requests):
            if row.size > self.context:
                yield row.request, Reply("", "too long")
            elif not 0 < row.reads <= len(row.ids):
                yield row.request, AbsaBenchError("a prompt, and a target if there is one, must not be empty")
            else:
                rows[next(path for path, length in self._paths if row.size <= length)].append(row)
        for path, own in rows.items():
            yield from self._within_memory(path, own)

    def _rows(self, requests: Sequence[Request]) -> Iterator[Row]:
        for start in range(0, len(requests), _ENCODED_AT_ONCE):
            chunk = requests[start : start + _ENCODED_AT_ONCE]
            encoded = self.vocabulary.encode(
                [each.prompt for each in chunk], [each.target or "" for each in chunk]
            )
            for request, (ids, count) in zip(chunk, encoded, strict=True):
                if request.target is None:
                    yield Generation(request, ids, self.vocabulary, self.llm.max_tokens, self.llm.temperature)
                else:
                    yield Scoring(request, ids, count)

    def _within_memory(
        self, path: Packed | Padded, rows: list[Row]
    ) -> Iterator[tuple[Request, Reply | Exception]]:
        """When the device runs out of memory, go on from where the rows are with half as much."""
        pending, share = dict.fromkeys(rows), 1.0

        def answered(row: Row) -> tuple[Request, Reply]:
            del pending[row]
            return row.request, replace(
                row.reply(), seconds=row.seconds, model=self.llm.title, engine=path.name
            )

        while pending:
            try:
                yield from map(answered, path.run(list(pending), self.llm.batch_size, share))
            except RuntimeError as error:
                if not (isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error))):
                    raise
                yield from map(answered, [row for row in pending if row.done])
                share /= 2
            if pending and share < _SMALLEST_SHARE:
                longest = max(row.size for row in pending)
                for row in [row for row in pending if row.size > 0.9 * longest]:
                    del pending[row]
                    yield row.request, AbsaBenchError(f"out of memory on one prompt of {len(row.ids)} tokens")
                share = 1.0


def _load(llm: LocalLLM) -> tuple[Any, Slots | None]:
    """The model, and slots of its shape if the packed path can serve it."""
    loader = load_baichuan if is_baichuan(llm) else partial(load_model, AutoModelForCausalLM)
    load = partial(loader, llm, **llm.placement.loading_options())
    model = load()
    slots = trial_slots(model) if llm.packing else None
    if slots and pack_weights(model) and not trial_slots(model):  # It reads a layer's weight for itself.
        del model
        return load(), slots
    return model, slots
