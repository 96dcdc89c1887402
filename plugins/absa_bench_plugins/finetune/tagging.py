"""The tagger's model."""

from bisect import bisect
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, cast

import torch
from torch import Tensor, nn
from transformers import AutoModel

from absa_bench import Example, Prediction, Query
from absa_bench_plugins.toolkit.adapters import adapt, predicting
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels
from absa_bench_plugins.toolkit.fine_tuned import Learner
from absa_bench_plugins.toolkit.loading import load_model
from absa_bench_plugins.toolkit.pieces import TAGS, Pieces, Splitter
from absa_bench_plugins.toolkit.unpadded import token_states

if TYPE_CHECKING:
    from absa_bench_plugins.finetune.tagger import Tagger


class Tagging(Learner):
    def __init__(self, options: Tagger) -> None:
        self.options, self.split = options, Splitter(options)
        self.encoder = load_model(AutoModel, options, "pooler.", dtype=torch.float32)
        adapt(self.encoder, options)
        self.output = nn.Sequential(
            nn.Dropout(options.dropout), nn.Linear(self.encoder.config.hidden_size, len(TAGS))
        )
        self.module = nn.ModuleList([self.encoder, self.output]).to(options.placement.device)
        self.window = options.max_length - 2

    def loss(self, batch: list[Example], random: Random) -> Tensor:
        texts = self.split([example.text for example in batch])
        tags = [
            tag for pieces, example in zip(texts, batch, strict=True) for tag in pieces.tags(example.labels)
        ]
        logits = self._logits(texts)
        targets = torch.tensor([TAGS.index(tag) for tag in tags], dtype=torch.long, device=logits.device)
        return nn.functional.cross_entropy(logits, targets, reduction="sum") / max(1, len(tags))

    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        return averaged([self], queries)

    @torch.inference_mode()
    def probabilities(self, queries: Sequence[Query]) -> list[tuple[Pieces, Tensor]]:
        """Each text's pieces, and the probability of each tag for each of them."""
        split = self.split([query.text for query in queries])
        with predicting(self.options), no_compiled_kernels():
            logits = self._logits(split).float().cpu()
        return list(zip(split, logits.softmax(-1).split([len(each.ids) for each in split]), strict=True))

    def _logits(self, texts: Sequence[Pieces]) -> Tensor:
        """Of every piece, in order. A long text is read in consecutive windows, so none of it is lost."""
        rows = [
            self.split.framed(each.ids[at : at + self.window])
            for each in texts
            for at in range(0, len(each.ids) or 1, self.window)
        ]
        logits: Tensor = self.output(torch.cat([each[1:-1] for each in token_states(self.encoder, rows)]))
        return logits


def averaged(taggers: Sequence[Learner], queries: Sequence[Query]) -> list[Prediction]:
    """Each piece of the first tagger's is matched with the others' pieces that hold its first character."""
    opinions = [cast(Tagging, tagger).probabilities(queries) for tagger in taggers]
    predictions = []
    for (pieces, total), *others in zip(*opinions, strict=True):
        for own, probabilities in others:
            if ends := [end for _, end in own.offsets]:
                total = (
                    total + probabilities[[bisect(ends, at, hi=len(ends) - 1) for at, _ in pieces.offsets]]
                )
        predictions.append(Prediction(tuple(pieces.labels([TAGS[tag] for tag in total.argmax(-1).tolist()]))))
    return predictions
