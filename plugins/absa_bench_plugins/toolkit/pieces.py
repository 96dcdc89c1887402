"""Texts as word pieces and words, and labels as spans of words or as tags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from absa_bench import POLARITIES, AbsaBenchError, Label, locate
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.loading import AS_PLAIN_TEXT, load_tokenizer

TAGS = ("O", *(f"{place}-{polarity}" for polarity in POLARITIES for place in "BI"))


class Aspect(NamedTuple):
    """From one word to another, both included."""

    first: int
    last: int
    polarity: str


@dataclass(frozen=True)
class Pieces:
    """A word is what the tokenizer splits at: punctuation is a word of its own."""

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]
    words: list[range]
    """Each word's pieces."""

    @cached_property
    def characters(self) -> list[tuple[int, int]]:
        """Where each word is in the text."""
        return [(self.offsets[word[0]][0], self.offsets[word[-1]][1]) for word in self.words]

    def within(self, most_pieces: int) -> Pieces:
        """Its first words, as many as fit."""
        words = [word for word in self.words if word.stop <= most_pieces]
        end = words[-1].stop if words else 0
        return Pieces(self.text, self.ids[:end], self.offsets[:end], words)

    def covering(self, start: int, end: int) -> tuple[int, int] | None:
        """The first and the last word that those characters touch."""
        touched = [
            index for index, (left, right) in enumerate(self.characters) if left < end and right > start
        ]
        return (touched[0], touched[-1]) if touched else None

    def aspects(self, labels: Iterable[Label]) -> list[Aspect]:
        """In the text's order. Of overlapping labels the first is kept, and none that is not in the text."""
        kept: list[Aspect] = []
        for label in locate(self.text, labels):
            words = self.covering(label.start or 0, label.end or 0)
            if words and all(words[1] < other.first or words[0] > other.last for other in kept):
                kept.append(Aspect(*words, label.polarity))
        return sorted(kept)

    def labelled(self, aspects: Iterable[Aspect]) -> Iterator[Label]:
        for first, last, polarity in aspects:
            start, end = self.characters[first][0], self.characters[last][1]
            if term := self.text[start:end].strip():
                start = self.text.index(term, start)
                yield Label(term, polarity, start, start + len(term))

    def tags(self, labels: Iterable[Label]) -> list[str]:
        """For each piece: an aspect's first is B and its others are I."""
        tags = ["O"] * len(self.ids)
        for first, last, polarity in self.aspects(labels):
            start, stop = self.words[first].start, self.words[last].stop
            tags[start:stop] = [f"B-{polarity}", *[f"I-{polarity}"] * (stop - start - 1)]
        return tags

    def labels(self, tags: Sequence[str]) -> Iterator[Label]:
        """A word has its first piece's tag."""
        return self.labelled(tagged_aspects([tags[word[0]] for word in self.words]))


def tagged_aspects(tags: Sequence[str]) -> list[Aspect]:
    """From BIO or BIOES tags of words. A stray I or E opens an aspect, whose polarity is its first tag's."""
    aspects: list[Aspect] = []
    is_open = False
    for index, tag in enumerate(tags):
        if tag[0] in "IE" and is_open:
            aspects[-1] = aspects[-1]._replace(last=index)
        elif tag != "O":
            aspects.append(Aspect(index, index, tag[2:]))
        is_open = tag[0] in "BI"
    return aspects


class Splitter:
    def __init__(self, component: Pretrained, **options: Any) -> None:
        self.tokenizer = load_tokenizer(component, **options)
        if not self.tokenizer.is_fast or None in (self.tokenizer.cls_token_id, self.tokenizer.sep_token_id):
            raise AbsaBenchError(
                f"{component.model} needs a tokenizer.json with start and end tokens, as BERT's"
            )

    def __call__(self, texts: Sequence[str]) -> list[Pieces]:
        encodings = self.tokenizer(list(texts), **AS_PLAIN_TEXT).encodings if texts else []
        return [
            Pieces(text, each.ids, each.offsets, list(_words(each.word_ids)))
            for text, each in zip(texts, encodings, strict=True)
        ]

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id]


def _words(word_ids: Sequence[int | None]) -> Iterator[range]:
    for _, alike in groupby(range(len(word_ids)), word_ids.__getitem__):
        own = list(alike)
        yield range(own[0], own[-1] + 1)
