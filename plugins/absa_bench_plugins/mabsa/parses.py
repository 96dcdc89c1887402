"""Dependency trees and nouns. They are tied to words by characters, so a parser may split as it likes."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from absa_bench import AbsaBenchError


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    head: int
    """The index of the token that it depends on; a root has its own."""
    is_noun: bool


@dataclass(frozen=True)
class Parse:
    tokens: Sequence[Token]
    of_words: list[int]
    """For each word of the model's tokenizer, the token that it lies in."""

    @classmethod
    def aligned(cls, tokens: Sequence[Token], characters: Sequence[tuple[int, int]]) -> Parse:
        starts = [token.start for token in tokens]
        return cls(tokens, [max(0, bisect_right(starts, end - 1) - 1) for _, end in characters])

    @property
    def words(self) -> list[Token]:
        return [self.tokens[index] for index in self.of_words]

    def links(self, generations: int) -> Tensor:
        """Whether, of two words, one is the other's parent (1), or its parent or grandparent (2)."""
        own, heads = torch.tensor(self.of_words), torch.tensor([token.head for token in self.tokens])
        linked, ancestors = torch.zeros(len(own), len(own), dtype=torch.bool), own
        for _ in range(generations):
            ancestors = heads[ancestors]
            linked |= ancestors[:, None] == own
        return (linked | linked.T) & (own[:, None] != own)


def load_parser(pipeline: str | None) -> Callable[[str], list[Token]]:
    if pipeline is None:
        return cache(_chain)
    import spacy

    nlp = spacy.load(pipeline, exclude=["ner", "lemmatizer"])

    @cache
    def parse(text: str) -> list[Token]:
        document = nlp(text)
        if not (document.has_annotation("DEP") and document.has_annotation("TAG")):
            raise AbsaBenchError(f"the spaCy pipeline {pipeline} needs a parser and a tagger")
        return [Token(each.text, each.idx, each.head.i, each.tag_.startswith("NN")) for each in document]

    return parse


def _chain(text: str) -> list[Token]:
    from textblob.en import parser

    found = list(re.finditer(r"\w+|[^\w\s]", text))
    tags = parser.find_tags([each[0] for each in found])
    return [
        Token(each[0], each.start(), max(0, index - 1), tag.startswith("NN"))
        for index, (each, (_, tag)) in enumerate(zip(found, tags, strict=True))
    ]
