"""What a cell computed, as it is stored. Scores are never stored, only predictions."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from absa_bench.components import Details
from absa_bench.examples import Prediction


@dataclass(frozen=True)
class Outcome:
    predictions: list[Prediction]
    fitted: Details
    seconds: dict[str, float]
    polarities: list[list[str | None]] | None = None
    """For each test example's given aspects, from a head that classifies."""


_STORED = TypeAdapter(Outcome)


def plain_outcome(outcome: Outcome) -> Any:
    return _STORED.dump_python(outcome, mode="json", exclude_defaults=True)


def read_outcome(plain: Any) -> Outcome:
    return _STORED.validate_python(plain)
