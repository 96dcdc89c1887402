"""Text to tokens and back. A prompt has at most one start token; text that spells a special one is text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from absa_bench import AbsaBenchError

Tokens = NDArray[np.int32]


class Vocabulary:
    def __init__(self, tokenizer: Any, chat: bool, ends: set[int]) -> None:
        self.tokenizer, self.chat, self.ends = tokenizer, chat, ends
        self._specials = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self.piece = cache(lambda token: tokenizer.decode([token, token], clean_up_tokenization_spaces=False))

    def encode(self, prompts: Sequence[str], targets: Sequence[str]) -> list[tuple[Tokens, int]]:
        """The tokens of each prompt and its target, and how many of them are the target's.

        The two are tokenised together, as tokens can span the seam. Such a token is the target's.
        """
        if any(targets) and not self.tokenizer.is_fast:
            raise AbsaBenchError("log-likelihoods need a tokenizer that gives offsets (a tokenizer.json)")
        if self.chat:
            return [
                self._encode_chat(prompt, target) for prompt, target in zip(prompts, targets, strict=True)
            ]
        return self._encode(prompts, targets, add_special_tokens=True, split_special_tokens=True)

    def pieces(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, tokens: list[int]) -> str:
        return str(
            self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def may_complete(self, token: int, stops: Sequence[str]) -> bool:
        """A cheap test that spares decoding a whole reply after every token."""
        piece = self.piece(token)
        return any(stop[-1:] in piece or "\N{REPLACEMENT CHARACTER}" in piece for stop in stops)

    def _encode_chat(self, prompt: str, target: str) -> tuple[Tokens, int]:
        message = [{"role": "user", "content": prompt}]
        whole = self.tokenizer.apply_chat_template(message, tokenize=False, add_generation_prompt=True)
        pieces = (
            whole.rpartition(prompt.strip()) if any(map(prompt.__contains__, self._specials)) else [whole]
        )
        parts = [
            self._encode(
                [piece],
                [target * (n == len(pieces) - 1)],
                add_special_tokens=False,
                split_special_tokens=n == 1,
            )[0]
            for n, piece in enumerate(pieces)
        ]
        return np.concatenate([ids for ids, _ in parts]), parts[-1][1]

    def _encode(
        self, prompts: Sequence[str], targets: Sequence[str], **options: bool
    ) -> list[tuple[Tokens, int]]:
        texts = [prompt + target for prompt, target in zip(prompts, targets, strict=True)]
        encoded = self.tokenizer(
            texts, return_offsets_mapping=any(targets), return_attention_mask=False, verbose=False, **options
        )
        rows = []
        for index, (prompt, target, ids) in enumerate(
            zip(prompts, targets, encoded["input_ids"], strict=True)
        ):
            if options["add_special_tokens"] and len(ids) > 1 and ids[-1] == self.tokenizer.eos_token_id:
                ids = ids[:-1]
            count = sum(end > len(prompt) for _, end in encoded["offset_mapping"][index]) if target else 0
            rows.append((np.array(ids, np.int32), count))
        return rows
