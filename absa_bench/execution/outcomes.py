"""What a cell computed, as it is stored. Scores are never stored, only predictions."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from absa_bench.components import Details
from absa_bench.examples import Prediction
from absa_bench.execution.data import Data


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


def concatenated(pieces: list[Outcome]) -> Outcome:
    """Of one fitted head on stretches of its queries."""
    first = pieces[0]
    return Outcome(
        [prediction for piece in pieces for prediction in piece.predictions],
        first.fitted,
        first.seconds | {"predict": sum(piece.seconds["predict"] for piece in pieces)},
        None if first.polarities is None else [own for piece in pieces for own in piece.polarities or ()],
    )


def joined(data: Data, parts: list[Outcome | str]) -> Outcome | str:
    """The outcomes of the folds as one, in the order of the test examples; or the first one's error."""
    outcomes = [part for part in parts if isinstance(part, Outcome)]
    if not data.folds or len(outcomes) < len(parts):
        return next((part for part in parts if isinstance(part, str)), parts[0])
    places = {
        example.id: (outcome, at)
        for fold, outcome in zip([fold for fold in data.folds if fold.test], outcomes, strict=True)
        for at, example in enumerate(fold.test)
    }
    ordered = [places[example.id] for example in data.test]
    return Outcome(
        [outcome.predictions[at] for outcome, at in ordered],
        {"folds": [outcome.fitted for outcome in outcomes]},
        {step: sum(outcome.seconds[step] for outcome in outcomes) for step in outcomes[0].seconds},
        [outcome.polarities[at] for outcome, at in ordered if outcome.polarities] or None,
    )
