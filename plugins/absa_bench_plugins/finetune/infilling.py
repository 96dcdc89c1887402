"""FS-ABSA's inputs and targets, for the task and for span corruption."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from random import Random

import torch
from torch import Tensor
from transformers import AutoModelForSeq2SeqLM

from absa_bench import AbsaBenchError, Example, Label, Prediction, Query
from absa_bench_plugins.finetune.writing import Writer, distinct_pairs
from absa_bench_plugins.toolkit.trained import Trained

_WORDS = {"positive": "great", "neutral": "ok", "negative": "bad"}
_POLARITIES = {word: polarity for polarity, word in _WORDS.items()}
_CORRUPTED_SHARE, _MEAN_SPAN = 0.15, 3
_SENTINELS = 100


class Infilling(Writer):
    def __init__(self, options: Trained) -> None:
        super().__init__(AutoModelForSeq2SeqLM, options, options.max_length)
        self.sentinels = self.tokenizer.convert_tokens_to_ids([f"<extra_id_{n}>" for n in range(_SENTINELS)])
        if len(set(self.sentinels)) < _SENTINELS:
            raise AbsaBenchError(f"{options.model} is not a T5: it has no <extra_id_0> and so on")
        self._aspect, self._sentiment = self.sentinels[0], self.sentinels[2]

    def loss(self, batch: list[Example], random: Random) -> Tensor:
        return self.mean_loss([self.source(each.text) for each in batch], list(map(self.target, batch)))

    def corruption_loss(self, texts: list[str], random: Random) -> Tensor:
        pairs = [corrupt(self.read(text), self.sentinels, random) for text in texts]
        sources, targets = ([[*ids, self.end] for ids in side] for side in zip(*pairs, strict=True))
        return self.mean_loss(sources, targets)

    def source(self, text: str) -> list[int]:
        return [
            *self.read(text),
            self._aspect,
            *self.encode("is"),
            self._sentiment,
            *self.encode("."),
            self.end,
        ]

    def target(self, example: Example) -> list[int]:
        ids = []
        for aspect, polarity in distinct_pairs(example):
            ids += [self._aspect, *self.encode(aspect), self._sentiment, *self.encode(_WORDS[polarity])]
        return [*ids[: self.max_tokens - 1], self.end]

    @torch.inference_mode()
    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        texts = [query.text for query in queries]
        written = self.generate([self.source(text) for text in texts])
        return [
            self.prediction(text, self.parse(ids), self.decode(ids), self.end not in ids)
            for text, ids in zip(texts, written, strict=True)
        ]

    def parse(self, ids: Sequence[int]) -> Iterator[Label]:
        """Between sentinels come aspects and sentiment words in turn. An unknown word drops its pair."""
        runs = groupby(ids, lambda id: id in (self._aspect, self._sentiment))
        pieces = [self.decode(list(run)) for is_sentinel, run in runs if not is_sentinel]
        for aspect, word in zip(pieces[::2], pieces[1::2], strict=False):
            if aspect and word in _POLARITIES:
                yield Label(aspect, _POLARITIES[word])


def corrupt(ids: Sequence[int], sentinels: Sequence[int], random: Random) -> tuple[list[int], list[int]]:
    """T5's objective: the text with some spans replaced by sentinels, and each sentinel with its span."""
    if len(ids) < 2:
        return list(ids), []
    hidden = max(1, round(_CORRUPTED_SHARE * len(ids)))
    spans = min(max(1, round(hidden / _MEAN_SPAN)), len(sentinels))
    cuts = [0, *sorted(random.sample(range(1, hidden), spans - 1)), hidden]
    gaps = sorted(random.sample(range(len(ids) - hidden + 1), spans))  # Among the tokens that stay.
    source: list[int] = []
    target: list[int] = []
    done = 0
    for sentinel, gap, (before, through) in zip(sentinels, gaps, pairwise(cuts), strict=False):
        source += [*ids[done : gap + before], sentinel]
        target += [sentinel, *ids[gap + before : gap + through]]
        done = gap + through
    return [*source, *ids[done:]], target
