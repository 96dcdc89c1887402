"""ADD, DELETE and SWAP: edit the words around the aspects, and never an aspect."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

from absa_bench import Example, Label, locate

Edit = Literal["add", "delete", "swap"]


@dataclass(frozen=True)
class _Unit:
    """A word of context, or all the words that some labels touch, with their offsets within it."""

    text: str
    labels: tuple[Label, ...] = ()


def augmented(
    examples: Sequence[Example], edit: Edit, copies: int, rate: float, random: Random
) -> Iterator[Example]:
    """An example with an aspect that is not in its text is copied unedited."""
    split = [_units(example) for example in examples]
    in_aspects = {word for each in examples for label in each.labels for word in label.aspect.lower().split()}
    words = [unit for own in split for unit in own if not unit.labels and unit.text.lower() not in in_aspects]
    for example, units in zip(examples, split, strict=True):
        for _ in range(copies):
            edited = _edited(list(units), edit, rate, words, random) if units else []
            yield _joined(example, edited) if edited else example


def _edited(units: list[_Unit], edit: Edit, rate: float, words: list[_Unit], random: Random) -> list[_Unit]:
    context = [index for index, unit in enumerate(units) if not unit.labels]
    if edit == "delete":
        return [unit for unit in units if unit.labels or random.random() >= rate]
    if edit == "swap" and len(context) > 1:
        first, second = random.sample(context, 2)
        units[first], units[second] = units[second], units[first]
    if edit == "add" and words:
        for _ in range(max(1, round(rate * sum(len(unit.text.split()) for unit in units)))):
            units.insert(random.randint(0, len(units)), random.choice(words))
    return units


def _units(example: Example) -> list[_Unit]:
    labels = locate(example.text, example.labels)
    placed = [(each.start, each.end, each) for each in labels if each.start is not None and each.end]
    if len(placed) < len(labels):
        return []
    spans: list[tuple[int, int]] = []
    for word in re.finditer(r"\S+", example.text):
        joins = spans and any(start < spans[-1][1] and end > word.start() for start, end, _ in placed)
        spans.append((spans.pop()[0] if joins else word.start(), word.end()))
    return [
        _Unit(
            example.text[left:right],
            tuple(
                replace(label, start=max(start, left) - left, end=min(end, right) - left)
                for start, end, label in placed
                if start < right and end > left
            ),
        )
        for left, right in spans
    ]


def _joined(example: Example, units: list[_Unit]) -> Example:
    labels, at = [], 0
    for unit in units:
        labels += [
            replace(each, start=at + (each.start or 0), end=at + (each.end or 0)) for each in unit.labels
        ]
        at += len(unit.text) + 1
    return replace(example, text=" ".join(unit.text for unit in units), labels=tuple(labels))
