"""What a cell computed, and its scoring into results. Scores are never stored, only predictions."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from os import cpu_count
from typing import Any

from pydantic import TypeAdapter

from absa_bench.components import Component, Details
from absa_bench.datafiles.jsonl import example_row, label_rows
from absa_bench.datafiles.summary import overlap
from absa_bench.examples import Prediction
from absa_bench.execution.planning import Job
from absa_bench.reporting.results import CellResult, Results
from absa_bench.scoring import classification_scores
from absa_bench.specs.grid import Cell, Grid
from absa_bench.specs.systems import resolved
from absa_bench.storage.keys import Keys

Rows = list[dict[str, Any]]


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


def collect(
    grid: Grid, outcomes: Mapping[Job, Outcome | str], stored: set[Cell], keys: Keys, seconds: float
) -> tuple[Results, list[Rows | None]]:
    """The results of a run, and each cell's rows of predictions. A string is the error of a failed cell."""
    cells = [_cell_result(job, outcome, job.cell in stored, keys) for job, outcome in outcomes.items()]
    parts = {
        (part.kind, part.use) for cell in grid.cells for part in (cell.dataset, *cell.system.head.walk())
    }
    offers = [grid.registry.offer(kind, use) for kind, use in sorted(parts)]
    a_job_of_each_dataset = {job.cell.dataset.label: job for job in outcomes}
    results = Results(
        name=grid.spec.name,
        description=grid.spec.description,
        profile=grid.profile,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 2),
        versions={"python": platform.python_version(), "absa-bench": version("absa-bench")}
        | {offer.package: offer.version for offer in offers},
        machine={"system": platform.system(), "architecture": platform.machine(), "cores": cpu_count()},
        spec=grid.spec.model_dump(mode="json", exclude={"profiles", "published"}),
        datasets={name: _dataset_details(job) for name, job in a_job_of_each_dataset.items()},
        cells=cells,
    )
    return results, [None if isinstance(each, str) else _rows(job, each) for job, each in outcomes.items()]


def _cell_result(job: Job, outcome: Outcome | str, stored: bool, keys: Keys) -> CellResult:
    cell, data = job.cell, job.data
    caveats = dict.fromkeys(
        [cell.dataset.note, *(note for split in data.splits.values() for note in split.notes)]
    )
    result = CellResult(
        dataset=cell.dataset.label,
        system=cell.system.name,
        seed=cell.seed,
        status="failed",
        examples=len(data.test),
        axes=cell.system.axes,
        published=cell.published,
        notes=cell.system.notes + [f"{cell.dataset.label}: {note}" for note in caveats if note],
        learns_from=sorted(cell.system.head.extras()),
        provenance={
            "key": job.key,
            "pool": {"examples": len(data.task.pool), "digest": data.digests["pool"]},
            "options": resolved(cell.system.head),
            "facts": dict(_facts(cell.system.head, keys)),
        },
    )
    if isinstance(outcome, str):
        return result.model_copy(update={"error": outcome})
    replies = [reply for prediction in outcome.predictions for reply in prediction.replies]
    seconds = outcome.seconds | {"llm": sum(reply.seconds for reply in replies)}
    finished = {
        "status": "ok",
        "metrics": asdict(data.task.match.score(data.test, outcome.predictions)),
        "subtasks": _subtasks(job, outcome),
        "flags": dict(Counter(flag for prediction in outcome.predictions for flag in prediction.flags)),
        "tokens": {
            "prompt": sum(reply.prompt_tokens for reply in replies),
            "completion": sum(reply.completion_tokens for reply in replies),
        },
        "seconds": {step: round(value, 2) for step, value in seconds.items()},
        "stored": stored,
        "provenance": result.provenance
        | {
            "fitted": outcome.fitted,
            "models": sorted({reply.model for reply in replies if reply.model}),
            "engines": dict(Counter(reply.engine for reply in replies if reply.engine)),
        },
    }
    return result.model_copy(update=finished)


def _subtasks(job: Job, outcome: Outcome) -> dict[str, dict[str, float]]:
    data = job.data
    found = {"extraction": asdict(data.task.match.score(data.test, outcome.predictions, polarity=False))}
    if outcome.polarities is None:
        return found
    gold = [polarity for own in data.aspects for _, polarity in own]
    return found | {"classification": classification_scores(gold, [*chain.from_iterable(outcome.polarities)])}


def _facts(component: Component, keys: Keys, path: str = "") -> Iterator[tuple[str, Details]]:
    if facts := keys.facts(component):
        yield path or "head", facts
    for option, part in component.parts().items():
        yield from _facts(part, keys, f"{path}.{option}".removeprefix("."))


def _dataset_details(job: Job) -> dict[str, Any]:
    data = job.data
    return {
        "options": resolved(job.cell.dataset),
        "examples": {name: len(split.examples) for name, split in data.splits.items()},
        "left_out": {name: dict(split.left_out) for name, split in data.splits.items() if split.left_out},
        "test_digest": data.digests["test"],
        "overlap": [asdict(each) for each in overlap(data.splits)],
    }


def _rows(job: Job, outcome: Outcome) -> Rows:
    rows = []
    for example, prediction in zip(job.data.test, outcome.predictions, strict=True):
        row = example_row(example)
        row |= {"labels": label_rows(prediction.labels), "gold": row["labels"], "flags": prediction.flags}
        rows.append(row | {key: value for key, value in prediction.trace.items() if key not in row})
    return rows
