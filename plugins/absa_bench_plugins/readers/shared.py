"""What several formats have in common: words and their offsets, repeated sentences, and Python's literals."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any

from absa_bench import IMPLICIT, Label, Record, distinct

SIGNED = {"1": "positive", "0": "neutral", "-1": "negative"}
FROM_ZERO = {"2": "positive", "1": "neutral", "0": "negative"}

_LONGEST_LITERAL = 200_000
_STRAY_APOSTROPHE = re.compile(
    r"""("(?:[^"\\]|\\.)*+"(?=\s*[,:\])}])|(?<=[\[({,:])\s*'|'(?=\s*[,:\])}]))|'"""
)


class Words:
    """A text whose labels count words."""

    def __init__(self, text: str, words: Sequence[str] | None = None) -> None:
        """Given `words`, the text is those with a space between them."""
        self.text = text
        self._spans = [word.span() for word in re.finditer(r"\S+", text)]
        if words is not None:
            ends = accumulate(len(word) + 1 for word in words)
            self._spans = [(end - 1 - len(word), end - 1) for word, end in zip(words, ends, strict=True)]

    @classmethod
    def joined(cls, words: Sequence[str]) -> Words:
        return cls(" ".join(words), words)

    def label(self, first: int, stop: int, polarity: str, **more: str | None) -> Label:
        """Of the words from `first` up to `stop`. From -1, it is implicit."""
        if first == -1:
            return Label(IMPLICIT, polarity, None, None, **more)
        if not 0 <= first < stop <= len(self._spans):
            raise ValueError(f"words {first} to {stop - 1} are not among the sentence's {len(self._spans)}")
        start, end = self._spans[first][0], self._spans[stop - 1][1]
        return Label(self.text[start:end], polarity, start, end, **more)

    def term(self, first: int, stop: int) -> str:
        """An opinion of no words, which ACOS has, is implicit."""
        return IMPLICIT if first == stop else self.label(first, stop, "").aspect

    def tagged(self, tags: Sequence[tuple[str, str] | None]) -> list[Label]:
        """From each word's place (B, I, E, S, or T for any) and polarity."""
        runs: list[tuple[int, int, str]] = []
        for index, (before, tag) in enumerate(zip([None, *tags], tags, strict=False)):
            if tag and before and before[0] in "BIT" and (tag[0] in "IE" or tag == before == ("T", tag[1])):
                runs[-1] = runs[-1][0], index + 1, runs[-1][2]
            elif tag:
                runs.append((index, index + 1, tag[1]))
        return [self.label(*run) for run in runs]


def unspaced(text: str) -> str:
    return "".join(text.split())


def respaced(labels: Iterable[Label], source: str, target: str) -> list[Label]:
    """Labels of `source`, moved to a copy of it that is spaced differently."""
    if source == target:
        return list(labels)
    visible = [at for at, char in enumerate(target) if not char.isspace()]
    return [
        label
        if label.start is None or not unspaced(source[label.start : label.end])
        else replace(
            label,
            start=visible[len(unspaced(source[: label.start]))],
            end=visible[len(unspaced(source[: label.end])) - 1] + 1,
        )
        for label in labels
    ]


def merged(
    records: Iterable[Record], key: Callable[[Record], Hashable] = lambda record: None
) -> list[Record]:
    """Join the records that repeat a sentence for each of its labels.

    One that repeats a label too, further down or under another id, is a second review in the same words.
    """
    whole: list[tuple[Record, list[Label], list[str]]] = []
    latest: dict[Hashable, int] = {}
    previous = None
    for record in records:
        identity = unspaced(record.text or ""), record.image, key(record), record.labels is None
        joins = identity in latest
        if joins:
            first, labels, left_out = whole[latest[identity]]
            own = respaced(record.labels or (), record.text or "", first.text or "")
            is_new = any(_gist(label) not in map(_gist, labels[-1000:]) for label in own)
            joins = is_new or (identity == previous and record.id == first.id and bool(own))
        if joins:
            labels += own
            left_out += record.left_out
        else:
            latest[identity] = len(whole)
            whole.append((record, list(record.labels or ()), list(record.left_out)))
        previous = identity
    return [
        replace(record, labels=None if record.labels is None else labels, left_out=left_out)
        for record, labels, left_out in whole
    ]


def _gist(label: Label) -> Hashable:
    return unspaced(label.aspect), label.polarity, label.start, label.opinion, label.category


def with_distinct_ids(records: Sequence[Record]) -> list[Record]:
    """The sentences of one review often share its id, and some rows have none."""
    if not any(record.id for record in records):
        return list(records)
    ids = distinct(record.id or f"row {record.place}" for record in records)
    return [replace(record, id=id) for record, id in zip(records, ids, strict=True)]


def literal(text: str) -> list[Any]:
    """A list written as JSON or as Python prints it, apostrophes left bare included. Nothing is run."""
    if len(text) > _LONGEST_LITERAL:
        raise ValueError(f"the labels are over the limit of {_LONGEST_LITERAL:,} characters")
    mended = _STRAY_APOSTROPHE.sub(lambda found: found[1] or "\\'", text)
    readings: list[tuple[Callable[[str], Any], str]] = [
        (json.loads, text),
        (ast.literal_eval, text),
        (ast.literal_eval, mended),
    ]
    for parse, source in readings:
        with (
            warnings.catch_warnings(action="ignore"),
            suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        ):
            if isinstance(value := parse(source), list):
                return value
    raise ValueError(f"the labels are not a list: {text[:60]}")
