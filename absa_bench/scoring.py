"""Micro precision, recall and F1 by exact match."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self
from unicodedata import normalize

from pydantic import BaseModel

from absa_bench.examples import Example, Label, Prediction, locate


@dataclass(frozen=True, slots=True)
class Metrics:
    """Percentages. Each is 0 where its denominator is."""

    precision: float
    recall: float
    f1: float

    @classmethod
    def from_counts(cls, correct: int, predicted: int, gold: int) -> Self:
        if not correct:
            return cls(0.0, 0.0, 0.0)
        return cls(100 * correct / predicted, 100 * correct / gold, 200 * correct / (predicted + gold))


class Match(BaseModel, frozen=True, strict=True, extra="forbid"):
    """When a predicted label equals a gold one. It belongs to the dataset, so every head is scored alike."""

    by: Literal["string", "position"] = "string"
    case_sensitive: bool = False
    multiset: bool = False

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Metrics:
        correct = predicted = gold = 0
        for example, prediction in zip(examples, predictions, strict=True):
            expected = self._units(example.text, example.labels)
            found = self._units(example.text, prediction.labels)
            correct += (expected & found).total()
            predicted += found.total()
            gold += expected.total()
        return Metrics.from_counts(correct, predicted, gold)

    def _units(self, text: str, labels: Iterable[Label]) -> Counter[Hashable]:
        if self.by == "position":
            labels = locate(text, labels)
        units = [(self._aspect(label), label.polarity.lower()) for label in labels]
        return Counter(units if self.multiset else set(units))

    def _aspect(self, label: Label) -> Hashable:
        if self.by == "position" and label.start is not None:
            return label.start, label.end
        term = " ".join(normalize("NFC", label.aspect).split())
        return term if self.case_sensitive else term.lower()


@dataclass(frozen=True, slots=True)
class Task:
    """All that a system may learn from, and the rule it is scored by. The test split is not part of it."""

    pool: tuple[Example, ...]
    dev: tuple[Example, ...]
    match: Match
    train: tuple[Example, ...] = ()
    """The whole training split, for a component that `learns_from` "all labels"."""
    unlabelled: tuple[str, ...] = ()
    """Texts of the domain, none of them a test text, for a component that `learns_from` "unlabelled text"."""
