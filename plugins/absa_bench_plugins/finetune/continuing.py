"""FSGPT's lines of text, and the causal model that continues them."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from absa_bench import Example, Label, Prediction, Query
from absa_bench_plugins.finetune.writing import Writer, distinct_pairs

if TYPE_CHECKING:
    from absa_bench_plugins.finetune.fsgpt import FSGPT

_END = "<|endofterm|>"


class Continuing(Writer):
    def __init__(self, options: FSGPT) -> None:
        super().__init__(AutoModelForCausalLM, options, options.max_tokens)

    def loss(self, batch: list[Example], random: Random) -> Tensor:
        lines = [self.line(example) for example in batch]
        return self.mean_loss(lines, lines)

    def line(self, example: Example) -> list[int]:
        pairs = " , ".join(f"{aspect} {polarity}" for aspect, polarity in distinct_pairs(example))
        answer = self.encode(f" {pairs} {_END} " if pairs else f" {_END} ")
        return [*self._prompt(example.text), *answer[: self.max_tokens], self.end]

    @torch.inference_mode()
    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        texts = [query.text for query in queries]
        predictions = []
        for text, ids in zip(texts, self.generate([self._prompt(text) for text in texts]), strict=True):
            output = self.decode(ids)
            answer, ended, _ = output.partition(_END)
            cut_off = not ended and self.end not in ids
            predictions.append(self.prediction(text, parse(answer, cut_off), output, cut_off))
        return predictions

    def _prompt(self, text: str) -> list[int]:
        before, after = self.encode(" <|review|>"), self.encode(" <|endofreview|> <|term|>")
        return [self.end, *before, *self.read(text), *after]


def parse(answer: str, cut_off: bool = False) -> list[Label]:
    """Items are separated by commas, and an item's last word is its polarity."""
    items = [item.strip().rpartition(" ") for item in answer.split(",")]
    whole = items[:-1] if cut_off else items
    return [Label(aspect.strip(), polarity) for aspect, _, polarity in whole if aspect]
