"""Why a system scores as it does: its mistakes by kind, and what its retriever picks."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from absa_bench.examples import IMPLICIT, Example, Label, Prediction, locate
from absa_bench.scoring import Match

Kind = Literal[
    "polarity", "boundary", "missed", "spurious", "not in the sentence", "unparsable", "opinion or category"
]


class Mistake(NamedTuple):
    kind: Kind
    label: int | None
    """Which predicted label is wrong."""
    gold: int | None
    """Which gold label was not found."""


def mistakes(match: Match, example: Example, prediction: Prediction) -> list[Mistake]:
    """Each wrong prediction and each gold label not found is in exactly one mistake."""
    found, wanted = (match.units(example.text, labels) for labels in (prediction.labels, example.labels))
    wrong, lacking = _surplus(found, wanted), _surplus(wanted, found)
    if not (wrong or lacking):
        return []
    labels, gold = locate(example.text, prediction.labels), locate(example.text, example.labels)
    kinship: dict[Kind, Callable[[Label, Label], bool]] = {
        "polarity": lambda one, other: _differing(one, other, match) == ["polarity"],
        "opinion or category": lambda one, other: (
            "aspect" in {*match.fields} - {*_differing(one, other, match)}
        ),
        "boundary": lambda one, other: _overlap(one, other, match),
    }
    made = []
    for kind, akin in kinship.items():
        for index in wrong.copy():
            if (partner := next((at for at in lacking if akin(labels[index], gold[at])), None)) is not None:
                made.append(Mistake(kind, index, partner))
                wrong.remove(index)
                lacking.remove(partner)
    made += [
        Mistake(
            "not in the sentence"
            if labels[at].start is None and labels[at].aspect != IMPLICIT
            else "spurious",
            at,
            None,
        )
        for at in wrong
    ]
    unread = "unparsable" in prediction.flags
    return made + [Mistake("unparsable" if unread else "missed", None, at) for at in lacking]


def kinds_under(match: Match) -> tuple[Kind, ...]:
    return get_args(Kind)[: None if match.has_implicit else -1]


def picks(
    match: Match, test: Sequence[Example], shown: Sequence[Sequence[Example]], pool: int
) -> dict[str, float]:
    """Percentages that describe the demonstrations `shown` for each test example; see docs/reports.md."""
    aspects, polarities = [], []
    for example, own in zip(test, shown, strict=True):
        offered = {match.term(label.aspect) for each in own for label in each.labels}
        aspects += [term in offered for term in {match.term(label.aspect) for label in example.labels}]
        polarities += [_polarities(each) == _polarities(example) for each in own]
    uses = Counter(each.id for own in shown for each in own)
    return {
        "aspect_overlap": 100 * fmean(aspects or [0]),
        "polarity_overlap": 100 * fmean(polarities),
        "pool_used": 100 * len(uses) / pool,
        "top_ten_share": 100 * sum(count for _, count in uses.most_common(10)) / uses.total(),
    }


def _surplus(own: dict[int, Hashable], others: dict[int, Hashable]) -> list[int]:
    unclaimed = Counter(others.values())
    surplus = []
    for index, unit in own.items():
        unclaimed[unit] -= 1
        surplus += [index] * (unclaimed[unit] < 0)
    return surplus


def _differing(one: Label, other: Label, match: Match) -> list[str]:
    return [field for field in match.fields if match.value(one, field) != match.value(other, field)]


def _overlap(one: Label, other: Label, match: Match) -> bool:
    if one.start is None or one.end is None or other.start is None or other.end is None:
        return False
    # A string may stand for any of its occurrences, so its offsets alone cannot rule it out.
    shorter, longer = sorted((f" {match.term(label.aspect)} " for label in (one, other)), key=len)
    return (one.start < other.end and other.start < one.end) or (match.by == "string" and shorter in longer)


def _polarities(example: Example) -> set[str]:
    return {label.polarity for label in example.labels}
