"""What a cell computed, as it is stored. Scores are never stored, only predictions."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from absa_bench.components import Details
from absa_bench.examples import Prediction
from absa_bench.execution.planning import Job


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


def joined(job: Job, parts: list[Outcome | str]) -> Outcome | str:
    """The outcomes of a job's parts as one, in the order of its test examples; or the first part's error."""
    outcomes = [part for part in parts if isinstance(part, Outcome)]
    if not job.folds or len(outcomes) < len(parts):
        return next((part for part in parts if isinstance(part, str)), parts[0])
    places = {
        example.id: (outcome, at)
        for fold, outcome in zip(job.folds, outcomes, strict=True)
        for at, example in enumerate(fold.data.test)
    }
    ordered = [places[example.id] for example in job.data.test]
    return Outcome(
        [outcome.predictions[at] for outcome, at in ordered],
        {"folds": [outcome.fitted for outcome in outcomes]},
        {step: sum(outcome.seconds[step] for outcome in outcomes) for step in outcomes[0].seconds},
        [outcome.polarities[at] for outcome, at in ordered if outcome.polarities] or None,
    )
