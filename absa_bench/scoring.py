"""Micro precision, recall and F1 by exact match."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, harmonic_mean
from typing import Annotated, Literal, Self, get_args
from unicodedata import normalize

from pydantic import BaseModel, Field, field_validator

from absa_bench.errors import UsageError
from absa_bench.examples import IMPLICIT, Example, Label, LabelField, Prediction, Split, locate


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
    fields: Annotated[tuple[LabelField, ...], Field(strict=False, min_length=1)] = ("aspect", "polarity")

    @field_validator("fields")
    @classmethod
    def _in_one_order(cls, fields: tuple[LabelField, ...]) -> tuple[LabelField, ...]:
        return tuple(field for field in get_args(LabelField) if field in fields)

    @property
    def has_implicit(self) -> bool:
        """A label with no aspect term counts only where a category or an opinion says what it is about."""
        return not set(self.fields) <= {"aspect", "polarity"} or "aspect" not in self.fields

    def restricted(self, split: Split) -> Split:
        """Without the labels that cannot be scored on these fields, or that repeat another in them."""
        left_out, examples = Counter(split.left_out), []
        for example in split.examples:
            kept: dict[Hashable, Label] = {}
            for label in example.labels:
                scored = tuple(getattr(label, field) for field in self.fields)
                if None in scored:
                    left_out[f"labels with no {self.fields[scored.index(None)]}"] += 1
                elif label.aspect == IMPLICIT and not self.has_implicit:
                    left_out["implicit aspects"] += 1
                elif (
                    kept.get(key := (scored, label.start if "aspect" in self.fields else None), label)
                    != label
                ):
                    left_out["labels that differ from another only in unscored fields"] += 1
                else:  # An exact repeat is a second mention.
                    kept[len(kept) if key in kept else key] = label
            examples.append(replace(example, labels=tuple(kept.values())))
        if not any(each.labels for each in examples) and any(each.labels for each in split.examples):
            cause = (left_out - Counter(split.left_out)).most_common(1)[0][0]
            raise UsageError(
                f"scoring {', '.join(self.fields)} leaves no label, as there are only {cause};"
                " change `match.fields`"
            )
        return replace(split, examples=tuple(examples), left_out=dict(left_out))

    def score(
        self, examples: Sequence[Example], predictions: Sequence[Prediction], whole: bool = True
    ) -> Metrics:
        """Without `whole`, only the aspects are compared."""
        pairs = zip(examples, predictions, strict=True)
        counts = [self.count(example, prediction, whole) for example, prediction in pairs]
        return Metrics.from_counts(*map(sum, zip((0, 0, 0), *counts, strict=True)))

    def count(self, example: Example, prediction: Prediction, whole: bool = True) -> tuple[int, int, int]:
        """The numbers of correct, predicted and gold labels."""
        found, expected = (
            Counter(self.units(example.text, labels, whole).values())
            for labels in (prediction.labels, example.labels)
        )
        return (expected & found).total(), found.total(), expected.total()

    def units(self, text: str, labels: Iterable[Label], whole: bool = True) -> dict[int, Hashable]:
        """What is compared of each label that counts, by the label's index."""
        if self.by == "position":
            labels = locate(text, labels)
        units: dict[int, Hashable] = {}
        seen: set[Hashable] = set()
        fields: tuple[LabelField, ...] = self.fields if whole else ("aspect",)
        for at, label in enumerate(labels):
            unit = tuple(self.value(label, field) for field in fields)
            if (self.multiset or unit not in seen) and (label.aspect != IMPLICIT or self.has_implicit):
                units[at] = unit
                seen.add(unit)
        return units

    def value(self, label: Label, field: LabelField) -> Hashable:
        if field == "aspect":
            return (
                (label.start, label.end)
                if self.by == "position" and label.start is not None
                else self.term(label.aspect)
            )
        text: str = getattr(label, field) or ""
        return self.term(text) if field == "opinion" else " ".join(text.lower().split())

    def term(self, words: str) -> str:
        term = " ".join(normalize("NFC", words).split())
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
