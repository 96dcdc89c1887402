"""What a dataset holds, and what in it could distort a score."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import get_args

from absa_bench.examples import IMPLICIT, POLARITIES, LabelField, Split, locate, text_identity


@dataclass(frozen=True)
class SplitSummary:
    examples: int
    labels: int
    polarities: dict[str, int]
    without_labels: int
    duplicates: int
    aspects_not_in_text: int
    implicit_aspects: int
    fields: list[str]
    """Those that some label has."""
    left_out: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class Overlap:
    """`examples` of `split` have the same text as one in `also_in`."""

    split: str
    also_in: str
    examples: int


@dataclass(frozen=True)
class DataSummary:
    name: str
    description: str
    splits: dict[str, SplitSummary]
    overlap: list[Overlap]


def summarise(name: str, description: str, splits: Mapping[str, Split]) -> DataSummary:
    summaries = {split_name: _summarise(split) for split_name, split in splits.items()}
    return DataSummary(name, description, summaries, overlap(splits))


def overlap(splits: Mapping[str, Split]) -> list[Overlap]:
    texts = {name: [text_identity(each.text) for each in split.examples] for name, split in splits.items()}
    found = []
    for earlier, later in combinations(texts, 2):
        if copies := sum(map(set(texts[earlier]).__contains__, texts[later])):
            found.append(Overlap(later, earlier, copies))
    return found


def _summarise(split: Split) -> SplitSummary:
    labels = [label for example in split.examples for label in locate(example.text, example.labels)]
    polarities = Counter(label.polarity for label in labels)
    return SplitSummary(
        examples=len(split.examples),
        labels=len(labels),
        polarities={polarity: polarities[polarity] for polarity in POLARITIES},
        without_labels=sum(not example.labels for example in split.examples),
        duplicates=len(split.examples) - len({text_identity(example.text) for example in split.examples}),
        aspects_not_in_text=sum(label.start is None and label.aspect != IMPLICIT for label in labels),
        implicit_aspects=sum(label.aspect == IMPLICIT for label in labels),
        fields=[field for field in get_args(LabelField) if any(getattr(label, field) for label in labels)],
        notes=list(split.notes),
        left_out=dict(split.left_out),
    )
