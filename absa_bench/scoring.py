"""Micro precision, recall and F1 by exact match."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, harmonic_mean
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

    def score(
        self, examples: Sequence[Example], predictions: Sequence[Prediction], polarity: bool = True
    ) -> Metrics:
        """Without `polarity`, only the aspects are compared."""
        pairs = zip(examples, predictions, strict=True)
        counts = [self.count(example, prediction, polarity) for example, prediction in pairs]
        return Metrics.from_counts(*map(sum, zip((0, 0, 0), *counts, strict=True)))

    def count(self, example: Example, prediction: Prediction, polarity: bool = True) -> tuple[int, int, int]:
        """The numbers of correct, predicted and gold labels."""
        found, expected = (
            Counter(self.units(example.text, labels, polarity).values())
            for labels in (prediction.labels, example.labels)
        )
        return (expected & found).total(), found.total(), expected.total()

    def units(self, text: str, labels: Iterable[Label], polarity: bool = True) -> dict[int, Hashable]:
        """What is compared of each label that counts, by the label's index."""
        if self.by == "position":
            labels = locate(text, labels)
        units = [(self.aspect(label), polarity and label.polarity.lower()) for label in labels]
        return {at: unit for at, unit in enumerate(units) if self.multiset or units.index(unit) == at}

    def aspect(self, label: Label) -> Hashable:
        return (
            (label.start, label.end)
            if self.by == "position" and label.start is not None
            else self.term(label)
        )

    def term(self, label: Label) -> str:
        term = " ".join(normalize("NFC", label.aspect).split())
        return term if self.case_sensitive else term.lower()


def classification_scores(gold: Sequence[str], predicted: Sequence[str | None]) -> dict[str, float]:
    """Over the polarities that occur. `f1_of_means` is what the multimodal papers' code calls macro F1."""
    correct = Counter(first for first, second in zip(gold, predicted, strict=True) if first == second)
    wanted, found = Counter(gold), Counter(filter(None, predicted))
    each = [
        Metrics.from_counts(correct[name], found[name], wanted[name]) for name in sorted({*wanted, *found})
    ]
    if not correct:
        return {"accuracy": 0.0, "macro_f1": 0.0, "f1_of_means": 0.0}
    return {
        "accuracy": 100 * correct.total() / len(gold),
        "macro_f1": fmean(one.f1 for one in each),
        "f1_of_means": harmonic_mean(
            [fmean(one.precision for one in each), fmean(one.recall for one in each)]
        ),
    }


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
