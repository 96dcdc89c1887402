"""Labels to tags on word pieces and back, and the model between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from transformers import AutoModel

from absa_bench import POLARITIES, AbsaBenchError, Example, Label, Prediction, locate
from absa_bench_plugins.toolkit.loading import load_model, load_tokenizer
from absa_bench_plugins.toolkit.unpadded import token_states

if TYPE_CHECKING:
    from absa_bench_plugins.finetune.tagger import Tagger

TAGS = ("O", *(f"{place}-{polarity}" for polarity in POLARITIES for place in "BI"))


@dataclass(frozen=True)
class Pieces:
    """A text's word pieces, with each one's characters and the number of its word."""

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]
    words: list[int | None]

    def tags(self, labels: Sequence[Label]) -> list[str]:
        """An aspect's first piece is B and its others are I. Of overlapping aspects, the first is kept."""
        tags = ["O"] * len(self.ids)
        for label in locate(self.text, labels):
            if label.start is None or label.end is None:
                continue
            pairs = zip(self.offsets, self.words, strict=True)
            words = {word for (start, end), word in pairs if start < label.end and end > label.start}
            own = [index for index, word in enumerate(self.words) if word in words]
            if all(tags[index] == "O" for index in own):
                for index in own:
                    tags[index] = f"{'B' if index == own[0] else 'I'}-{label.polarity}"
        return tags

    def labels(self, tags: Sequence[str]) -> Iterator[Label]:
        """A word has its first piece's tag. A stray I opens an aspect, whose polarity is its first tag's."""
        spans: list[tuple[int, int, str]] = []
        inside = False
        for index, ((start, end), tag) in enumerate(zip(self.offsets, tags, strict=True)):
            if not index or self.words[index] != self.words[index - 1]:
                if tag[0] == "B" or (tag[0] == "I" and not inside):
                    spans.append((start, end, tag[2:]))
                inside = tag != "O"
            if inside:
                spans[-1] = (spans[-1][0], end, spans[-1][2])
        for start, end, polarity in spans:
            if aspect := self.text[start:end].strip():
                start = self.text.index(aspect, start)
                yield Label(aspect, polarity, start, start + len(aspect))


class Tagging:
    def __init__(self, options: "Tagger") -> None:
        self.tokenizer = load_tokenizer(options)
        if not self.tokenizer.is_fast or None in (self.tokenizer.cls_token_id, self.tokenizer.sep_token_id):
            raise AbsaBenchError(f"{options.model} is not an encoder like BERT, with a tokenizer.json")
        self.encoder = load_model(AutoModel, options, "pooler.", dtype=torch.float32)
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

    @torch.inference_mode()
    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        split = self.split(texts)
        tags = iter(self._logits(split).argmax(-1).tolist())
        return [Prediction(tuple(each.labels([TAGS[next(tags)] for _ in each.ids]))) for each in split]

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        encoded = self.tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return [
            Pieces(text, each.ids, each.offsets, each.word_ids)
            for text, each in zip(texts, encoded.encodings, strict=True)
        ]

    def _logits(self, texts: Sequence[Pieces]) -> Tensor:
        """Of every piece, in order. A long text is read in consecutive windows, so none of it is lost."""
        rows = [
            [self.tokenizer.cls_token_id, *each.ids[at : at + self.window], self.tokenizer.sep_token_id]
            for each in texts
            for at in range(0, len(each.ids) or 1, self.window)
        ]
        logits: Tensor = self.output(torch.cat([each[1:-1] for each in token_states(self.encoder, rows)]))
        return logits
