"""Batched generation with transformers."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig

from absa_bench import AbsaBenchError, Reply, Request, UnavailableError
from absa_bench_plugins.llms.local import LocalLLM
from absa_bench_plugins.toolkit.loading import load_model, load_tokenizer

_TOKENS_PER_ROW = 512  # Long prompts make a batch smaller, so that its memory stays level.


class LocalEngine:
    def __init__(self, llm: LocalLLM) -> None:
        self.llm = llm
        self.tokenizer = load_tokenizer(llm)
        if llm.chat and not self.tokenizer.chat_template:
            raise AbsaBenchError("it has no chat template; set chat: false")
        placement = llm.placement
        self.model = load_model(AutoModelForCausalLM, llm, dtype=placement.dtype, device_map=placement.device)
        config = self.model.config.get_text_config()
        ends = [
            getattr(each, "eos_token_id", None)
            for each in (self.tokenizer, config, self.model.generation_config)
        ]
        self.ends = {id for end in ends for id in (end if isinstance(end, list) else [end]) if id is not None}
        self.pad = min(self.ends, default=0)
        # Only the end tokens are taken from the checkpoint: its penalties and sampling must not apply.
        self.model.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=llm.max_tokens,
            eos_token_id=sorted(self.ends) or None,
            pad_token_id=self.pad,
        )
        limits = [llm.context, getattr(config, "max_position_embeddings", None)]
        self.context = min(filter(None, limits), default=self.tokenizer.model_max_length)

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        prompts = {}
        for request in requests:
            ids = self.encode(request.prompt)
            if len(ids) + self.llm.max_tokens > self.context:
                yield request, Reply("", "too long")
            else:
                prompts[request] = ids
        queue = sorted(prompts, key=lambda request: len(prompts[request]))
        while queue:  # The longest first: if memory is short, that shows at once.
            width = len(prompts[queue[-1]]) + self.llm.max_tokens
            size = max(1, self.llm.batch_size * _TOKENS_PER_ROW // max(width, _TOKENS_PER_ROW))
            batch = {request: prompts[request] for request in queue[-size:]}
            del queue[-size:]
            try:
                yield from self._generate_batch(batch)
            except torch.OutOfMemoryError:
                raise UnavailableError(f"{self.llm.label} ran out of memory; lower its batch_size") from None

    def encode(self, prompt: str) -> list[int]:
        """A prompt's tokens, with at most one start token. Text that spells a special token stays text."""
        if not self.llm.chat:
            ids: list[int] = self.tokenizer.encode(prompt, split_special_tokens=True, verbose=False)
            return ids[:-1] if ids[-1] == self.tokenizer.eos_token_id else ids
        message = [{"role": "user", "content": prompt}]
        whole = self.tokenizer.apply_chat_template(message, tokenize=False, add_generation_prompt=True)
        spells_special = any(token.special and token.content in prompt for token in self._added_tokens)
        pieces = whole.rpartition(prompt.strip()) if spells_special else (whole,)
        return [
            id
            for index, piece in enumerate(pieces)
            for id in self.tokenizer.encode(
                piece, add_special_tokens=False, split_special_tokens=index == 1, verbose=False
            )
        ]

    @cached_property
    def _added_tokens(self) -> list[Any]:
        return list(self.tokenizer.added_tokens_decoder.values())

    def _generate_batch(self, batch: dict[Request, list[int]]) -> Iterator[tuple[Request, Reply]]:
        started = time.perf_counter()
        width = max(map(len, batch.values()))
        tokens = [[self.pad] * (width - len(ids)) + ids for ids in batch.values()]
        mask = [[0] * (width - len(ids)) + [1] * len(ids) for ids in batch.values()]
        rows = [_Row(self, request) for request in batch]

        def finished(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
            done = [row.add(token) for row, token in zip(rows, ids[:, -1].tolist(), strict=True)]
            return torch.tensor(done, device=ids.device)

        def sampled(ids: Tensor, scores: Tensor) -> Tensor:
            return torch.stack([row.perturb(each) for row, each in zip(rows, scores, strict=True)])

        self.model.generate(
            input_ids=torch.tensor(tokens, device=self.model.device),
            attention_mask=torch.tensor(mask, device=self.model.device),
            stopping_criteria=[finished],
            logits_processor=[sampled] if self.llm.samples else [],
        )
        seconds = (time.perf_counter() - started) / len(batch)
        for row, (request, ids) in zip(rows, batch.items(), strict=True):
            problem = "cut off" if not row.done else None if row.text.strip() else "empty"
            yield request, Reply(row.text, problem, len(ids), len(row.tokens), seconds, self.llm.title)


class _Row:
    """One reply as it grows. It depends on nothing else in its batch."""

    def __init__(self, engine: LocalEngine, request: Request) -> None:
        self.engine = engine
        self.stop = () if engine.llm.chat else request.stop
        self.generator = torch.Generator().manual_seed(
            Random(f"{request.seed} {request.prompt}").getrandbits(63)
        )
        self.tokens: list[int] = []
        self.text = ""
        self.done = False

    def add(self, token: int) -> bool:
        """Take the next token, and say whether the reply has ended."""
        if not self.done:
            self.tokens.append(token)
            self.done = token in self.engine.ends
        if not self.done:
            self.text = self.engine.tokenizer.decode(
                self.tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            start = len(self.text) - len(self.text.lstrip())
            if cuts := [at for stop in self.stop if (at := self.text.find(stop, start)) >= 0]:
                self.text, self.done = self.text[: min(cuts)], True
        return self.done

    def perturb(self, scores: Tensor) -> Tensor:
        """Add Gumbel noise, so that the highest score is a sample at the model's temperature."""
        noise = torch.empty(scores.shape).exponential_(generator=self.generator).log()
        return scores / self.engine.llm.temperature - noise.to(scores.device)
