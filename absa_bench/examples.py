"""The values that pass between components. All are immutable, so cells can share them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal
from unicodedata import combining, normalize

from pydantic import BaseModel, Field

POLARITIES = ("positive", "neutral", "negative")
IMPLICIT = "NULL"
"""An aspect or an opinion that the text implies but does not name."""

LabelField = Literal["aspect", "category", "opinion", "polarity"]

_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|vs|no|No))(?<!\b(?:Mrs|etc))(?<![.!?…])[.!?…]++["”’)]*+(?=\s+["“¿¡(]?\w)
      | (?<![.!?…])[!?]++(?=\s+\w) | [。！？।؟]++[”」]? | \n""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Label:
    """An aspect and the sentiment towards it. `start` and `end` count characters of the text."""

    aspect: str
    polarity: str
    start: int | None = None
    end: int | None = None
    opinion: str | None = None
    category: str | None = None

    def is_at(self, text: str) -> bool:
        """Whether it has offsets, and they point at its aspect."""
        if self.start is None or self.end is None or not 0 <= self.start < self.end:
            return False
        return text_identity(text[self.start : self.end]) == text_identity(self.aspect)


class Picture(BaseModel, frozen=True):
    """An image file, known by its contents. One with no `path` is blank."""

    sha256: str | None = None
    path: Path | None = Field(None, exclude=True)  # So that moving a folder changes no key.


@dataclass(frozen=True, slots=True)
class Query:
    """What a system predicts on. It has no labels, so they cannot leak."""

    id: str
    text: str
    image: str | None = None
    """The name that the data gives its image."""
    picture: Picture | None = None
    """That image, for a system that `sees_images`."""


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled text."""

    id: str
    text: str
    labels: tuple[Label, ...]
    image: str | None = None
    """The name that the data gives its image."""
    picture: Picture | None = None
    """That image, for a system that `sees_images`."""

    @property
    def query(self) -> Query:
        return Query(self.id, self.text, self.image, self.picture)


@dataclass(frozen=True, slots=True)
class Split:
    """Examples, with a count, by reason, of what their reader left out."""

    examples: tuple[Example, ...]
    left_out: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Caveats for every score that rests on it."""
    format: str | None = None
    """The reader of its file, and for a table, which column was taken for what."""


@dataclass(frozen=True, slots=True)
class Request:
    """A prompt for an LLM. A plain completion may end at the first `stop` string that follows some text.

    With a `target`, nothing is generated: the reply has the log-likelihood of that text after the prompt.
    """

    prompt: str
    stop: tuple[str, ...] = ()
    seed: int = 0
    target: str | None = None
    picture: Picture | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """An LLM's answer. `problem` is "cut off", "empty", "refusal", "content filter" or "too long"."""

    text: str
    problem: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    model: str | None = None
    engine: str | None = None
    """Which of a backend's ways of running answered, if it has several."""
    logprob: float | None = None
    """For a request with a target: the sum over its `completion_tokens`."""
    lost_tries: int = 0
    """Earlier tries that gave no reply, but that the server may have charged for."""

    @property
    def answered(self) -> bool:
        """Whether its text is worth reading."""
        return self.problem in (None, "cut off")

    @property
    def too_long(self) -> bool:
        """Whether the prompt overflowed the model's context, so that nothing was generated."""
        return self.problem == "too long"


@dataclass(frozen=True, slots=True)
class Prediction:
    """A head's answer to one query.

    `flags` are counted in the results, `trace` is added to the row of the predictions file, and `replies`
    are the LLM calls behind it, whose tokens are totalled.
    """

    labels: tuple[Label, ...]
    flags: tuple[str, ...] = ()
    trace: Mapping[str, Any] = field(default_factory=dict)
    replies: tuple[Reply, ...] = ()


@dataclass(frozen=True, slots=True)
class Span:
    """Where an aspect is in its text, in characters."""

    start: int
    end: int


def text_identity(text: str) -> str:
    """Equal for two copies of a text, whatever their case and spacing."""
    return "".join(normalize("NFC", text).casefold().split())


def sentence_spans(text: str, longest: int | None = None) -> list[tuple[int, int]]:
    """Where each sentence is, roughly. One over `longest` characters is cut at a space."""
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    piece = re.compile(
        rf"\S.{{0,{longest - 1}}}(?<=\S)(?!\S)|\S{{1,{longest}}}" if longest else r"\S(?:.*\S)?"
    )
    return [
        found.span() for edges in pairwise([0, *ends, len(text)]) for found in piece.finditer(text, *edges)
    ]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def locate(text: str, labels: Iterable[Label]) -> tuple[Label, ...]:
    """Give offsets to the labels that have none; an aspect that is not in `text` keeps `start=None`.

    Case, whitespace and the way that accents are encoded are ignored. Each label takes the first unused
    occurrence, whole words first.
    """
    labels = tuple(labels)
    if all(label.start is not None for label in labels):
        return labels
    used = {(label.start, label.end) for label in labels}
    positions = [at for at, char in enumerate(text) for _ in _searchable_character(char)]
    haystack = _searchable(text)

    def cuts_a_letter(edge: int) -> bool:
        return 0 < edge < len(haystack) and (
            positions[edge - 1] == positions[edge] or combining(haystack[edge]) > 0
        )

    def cuts_a_word(span: tuple[int, int]) -> bool:
        return any(
            0 < edge < len(text)
            and text[edge].isalnum()
            and (text[edge - 1].isalnum() or combining(text[edge - 1]) > 0)
            for edge in span
        )

    def place(label: Label) -> Label:
        needle = "" if label.aspect == IMPLICIT else _searchable(label.aspect)
        spans, at = [], -1
        while needle and (at := haystack.find(needle, at + 1)) >= 0:
            if not (cuts_a_letter(at) or cuts_a_letter(at + len(needle))):
                spans.append((positions[at], positions[at + len(needle) - 1] + 1))
        if not spans:
            return label
        start, end = min(spans, key=lambda span: (cuts_a_word(span), span in used))
        used.add((start, end))
        return replace(label, start=start, end=end)

    return tuple(place(label) if label.start is None else label for label in labels)


def _searchable(text: str) -> str:
    """Decomposed, so that each character has the same length here whatever stands beside it."""
    return "".join(normalize("NFD", text).casefold().split())


_searchable_character = cache(_searchable)
