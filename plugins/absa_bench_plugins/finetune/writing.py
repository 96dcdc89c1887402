"""A model that writes its answer, causal or encoder-decoder: its loss and its greedy decoding."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from absa_bench import Example, Label, Prediction
from absa_bench_plugins.toolkit.fine_tuned import Learner
from absa_bench_plugins.toolkit.loading import AS_PLAIN_TEXT, load_model, load_tokenizer
from absa_bench_plugins.toolkit.padding import pad, padded_inputs, similar_lengths
from absa_bench_plugins.toolkit.trained import Trained

Rows = Sequence[Sequence[int]]

_IGNORED = -100


class Writer(Learner):
    module: Any

    def __init__(self, auto_class: Any, options: Trained, max_tokens: int) -> None:
        self.max_length, self.max_tokens = options.max_length, max_tokens
        self.tokenizer = load_tokenizer(options)
        self.end: int = self.tokenizer.eos_token_id
        self.module = load_model(auto_class, options, dtype=torch.float32).to(options.placement.device)
        self._causal = not self.module.config.is_encoder_decoder
        if self._causal:
            self.module.loss_type = "ForCausalLM"  # GPT-2 warns if it has to assume this.
        # A checkpoint's own beams, penalties and sampling must not apply.
        self.module.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=max_tokens,
            eos_token_id=self.end,
            pad_token_id=self.end,
            decoder_start_token_id=getattr(self.module.config, "decoder_start_token_id", None),
        )

    def encode(self, text: str) -> list[int]:
        """Text that spells a special token is text."""
        return list(self.tokenizer(text, **AS_PLAIN_TEXT)["input_ids"])

    def read(self, text: str) -> list[int]:
        """As much of a review as the model reads."""
        return self._all_of(text)[: self.max_length]

    def decode(self, ids: Sequence[int]) -> str:
        kept = ids[: ids.index(self.end)] if self.end in ids else ids
        return str(self.tokenizer.decode(kept, clean_up_tokenization_spaces=False)).strip()

    def mean_loss(self, sources: Rows, targets: Rows) -> Tensor:
        """Over the target tokens of the whole batch. A causal model's targets are its sources."""
        total, tokens = torch.zeros((), device=self.module.device), 0
        for group in similar_lengths(sources):
            labels = pad([targets[index] for index in group], _IGNORED, self.module.device)
            inputs = padded_inputs([sources[index] for index in group], self.end, self.module.device)
            count = sum(len(targets[index]) - self._causal for index in group)
            total = total + count * self.module(**inputs, labels=labels, use_cache=False).loss
            tokens += count
        return total / tokens

    def generate(self, sources: Rows) -> list[list[int]]:
        """Each row's new tokens, padded with the end token."""
        written: dict[int, list[int]] = {}
        for group in similar_lengths(sources, most=32):
            side = "left" if self._causal else "right"
            inputs = padded_inputs([sources[index] for index in group], self.end, self.module.device, side)
            start = inputs["input_ids"].shape[1] if self._causal else 1
            written |= zip(group, self.module.generate(**inputs)[:, start:].tolist(), strict=True)
        return [written[index] for index in range(len(sources))]

    def prediction(self, text: str, labels: Iterable[Label], output: str, cut_off: bool) -> Prediction:
        flags = {"cut off": cut_off, "text cut short": len(self._all_of(text)) > self.max_length}
        return Prediction(
            tuple(dict.fromkeys(labels)), tuple(filter(flags.__getitem__, flags)), {"output": output}
        )

    def _all_of(self, text: str) -> list[int]:
        return self.encode(" " * self._causal + " ".join(text.split()))


def distinct_pairs(example: Example) -> list[tuple[str, str]]:
    return list(dict.fromkeys((" ".join(label.aspect.split()), label.polarity) for label in example.labels))
