"""What a labelled file held: its rows by kind, and its most praised and criticised aspects."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from absa_bench.datafiles.reviews import Review
from absa_bench.examples import IMPLICIT, POLARITIES

_SUMMARISED = 10


@dataclass(frozen=True)
class AspectCount:
    """In how many reviews an aspect has each polarity."""

    aspect: str
    positive: int
    neutral: int
    negative: int


@dataclass
class PredictSummary:
    system: str
    reason: str
    notes: list[str]
    output: Path
    rows: int = 0
    resumed: int = 0
    """Rows that an interrupted attempt had finished."""
    empty: int = 0
    failed: int = 0
    first_error: str | None = None
    flags: dict[str, int] = field(default_factory=dict)
    praised: list[AspectCount] = field(default_factory=list)
    criticised: list[AspectCount] = field(default_factory=list)


def tallied(
    rows: Iterable[tuple[Review, dict[str, Any]]], summary: PredictSummary
) -> Iterator[tuple[Review, dict[str, Any]]]:
    """Pass the rows on, and fill the summary from them. Aspects that are not in their text do not count."""
    aspects: dict[str, Counter[str]] = defaultdict(Counter)
    flags: Counter[str] = Counter()
    for review, result in rows:
        summary.rows += 1
        summary.empty += not (review.text.strip() or result["error"])
        if result["error"]:
            summary.failed += 1
            summary.first_error = summary.first_error or f"row {summary.rows}: {result['error']}"
        flags.update(result["flags"])
        for aspect, polarity in set(filter(all, map(_mention, result["labels"]))):
            aspects[aspect][polarity] += 1
        yield review, result
    counts = [
        AspectCount(aspect, *(own[name] for name in POLARITIES)) for aspect, own in sorted(aspects.items())
    ]
    summary.flags = dict(flags.most_common())
    summary.praised = sorted((each for each in counts if each.positive), key=lambda each: -each.positive)[
        :_SUMMARISED
    ]
    summary.criticised = sorted((each for each in counts if each.negative), key=lambda each: -each.negative)[
        :_SUMMARISED
    ]


def _mention(label: dict[str, Any]) -> tuple[str, str]:
    """An implicit aspect counts under its category."""
    name = label["aspect"] if "start" in label else label.get("category", "") * (label["aspect"] == IMPLICIT)
    return " ".join(name.lower().split()), label["polarity"]
