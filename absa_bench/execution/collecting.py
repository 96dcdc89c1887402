"""Score a run's outcomes, and gather them with their provenance."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from os import cpu_count
from typing import Any

from absa_bench.components import Component, Dataset, Details, Head
from absa_bench.datafiles.jsonl import example_row, label_rows
from absa_bench.datafiles.summary import overlap
from absa_bench.examples import Example, Prediction, Split
from absa_bench.execution.outcomes import Outcome
from absa_bench.execution.planning import Job
from absa_bench.reporting.analysis import Mistake, mistakes, picks
from absa_bench.reporting.directory import CellFiles
from absa_bench.reporting.results import CellResult, Conditions, Counts, DatasetDetails, Results
from absa_bench.scoring import Metrics, classification_scores
from absa_bench.specs.grid import Cell, Grid
from absa_bench.specs.systems import resolved
from absa_bench.storage.keys import Keys


def collect(
    grid: Grid, outcomes: Mapping[Job, Outcome | str], stored: set[Cell], keys: Keys, seconds: float
) -> tuple[Results, list[CellFiles]]:
    """The results of a run, and what is saved beside them. A string is the error of a failed cell."""
    cells = [_described(job, job.cell in stored, keys) for job in outcomes]
    files = [
        _finish(cell, job, outcome) for cell, (job, outcome) in zip(cells, outcomes.items(), strict=True)
    ]
    parts = {
        (part.kind, part.use) for cell in grid.cells for part in (cell.dataset, *cell.system.head.walk())
    }
    offers = [grid.registry.offer(kind, use) for kind, use in sorted(parts)]
    datasets = {job.cell.dataset.label: job for job in outcomes}
    results = new_results(
        grid.spec.name,
        cells,
        {name: dataset_details(job.cell.dataset, job.data.splits) for name, job in datasets.items()},
    )
    results.description, results.profile, results.seconds = (
        grid.spec.description,
        grid.profile,
        round(seconds, 2),
    )
    results.shard = grid.shard
    results.versions |= {offer.package: offer.version for offer in offers}
    results.spec = grid.spec.model_dump(mode="json", exclude={"profiles", "published"})
    return results, files


def new_results(name: str, cells: list[CellResult], datasets: dict[str, DatasetDetails]) -> Results:
    return Results(
        name=name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"python": platform.python_version(), "absa-bench": version("absa-bench")},
        machine={"system": platform.system(), "architecture": platform.machine(), "cores": cpu_count()},
        datasets=datasets,
        cells=cells,
    )


def _described(job: Job, stored: bool, keys: Keys) -> CellResult:
    """A cell as it is known before it runs."""
    cell, data, head = job.cell, job.data, job.cell.system.head
    caveats = dict.fromkeys(
        [cell.dataset.note, *(note for split in data.splits.values() for note in split.notes)]
    )
    return CellResult(
        dataset=cell.dataset.label,
        system=cell.system.name,
        seed=cell.seed,
        status="failed",
        examples=len(data.test),
        axes=cell.system.axes,
        published=cell.published,
        notes=cell.system.notes + [f"{cell.dataset.label}: {note}" for note in caveats if note],
        learns_from=sorted(head.extras()),
        stored=stored,
        conditions=Conditions(
            **{part: data.digests.get(part) for part in ("test", "training", "pool", "pictures")},
            match=data.task.match,
            pool_size=len(data.task.pool),
            pool_select=data.pool_select,
        ),
        provenance={
            "key": job.key,
            "identity": keys.component(head),
            "options": resolved(head),
            "facts": dict(_facts(head, keys)),
        },
    )


def _finish(result: CellResult, job: Job, outcome: Outcome | str) -> CellFiles:
    """Add to `result` what its cell computed."""
    if isinstance(outcome, str):
        result.error = outcome
        return CellFiles([], [])
    files = score_cell(result, job.data.test, outcome.predictions, job.data.learnt_from)
    if outcome.polarities is not None:
        gold = [polarity for own in job.data.aspects for _, polarity in own]
        result.subtasks["classification"] = classification_scores(
            gold, [*chain.from_iterable(outcome.polarities)]
        )
    _add_effort(result, job.cell.system.head, outcome)
    return files


def score_cell(
    result: CellResult, test: Sequence[Example], predictions: Sequence[Prediction], pool: Sequence[Example]
) -> CellFiles:
    """Add to `result` all that follows from its predictions."""
    match = result.conditions.match
    correct, predicted, gold = zip(*map(match.count, test, predictions, strict=True), strict=True)
    made = [mistakes(match, *pair) for pair in zip(test, predictions, strict=True)]
    result.status = "ok"
    result.counts = Counts(correct=correct, predicted=predicted, gold=gold)
    result.metrics = asdict(Metrics.from_counts(sum(correct), sum(predicted), sum(gold)))
    if "aspect" in match.fields:
        result.subtasks = {"extraction": asdict(match.score(test, predictions, whole=False))}
    result.flags = dict(Counter(flag for prediction in predictions for flag in prediction.flags))
    result.mistakes = dict(Counter(mistake.kind for own in made for mistake in own))
    by_id = {example.id: example for example in pool}
    shown = [
        [by_id[id] for id in each.trace.get("demonstrations", ()) if id in by_id] for each in predictions
    ]
    if any(shown):
        result.picks = picks(match, test, shown, len(pool))
    used = {example.id: example for own in shown for example in own}
    return CellFiles([*map(_row, test, predictions, made, strict=True)], [*map(example_row, used.values())])


def _add_effort(result: CellResult, head: Head, outcome: Outcome) -> None:
    replies = [reply for prediction in outcome.predictions for reply in prediction.replies]
    asked, written = (
        sum(each.prompt_tokens for each in replies),
        sum(each.completion_tokens for each in replies),
    )
    seconds = outcome.seconds | {"llm": sum(reply.seconds for reply in replies)}
    tariffs = [llm.tariff for llm in head.llms()]
    if len(tariffs) == 1 and tariffs[0] and tariffs[0].prices:
        result.cost = tariffs[0].prices.cost(asked, written)
    result.tokens = {"prompt": asked, "completion": written}
    result.seconds = {step: round(value, 2) for step, value in seconds.items()}
    result.provenance |= {
        "fitted": outcome.fitted,
        "models": sorted({reply.model for reply in replies if reply.model}),
        "engines": dict(Counter(reply.engine for reply in replies if reply.engine)),
    }


def _facts(component: Component, keys: Keys, path: str = "") -> Iterator[tuple[str, Details]]:
    if facts := keys.facts(component):
        yield path or "head", facts
    for option, part in component.parts().items():
        yield from _facts(part, keys, f"{path}.{option}".removeprefix("."))


def dataset_details(dataset: Dataset, splits: Mapping[str, Split]) -> DatasetDetails:
    return DatasetDetails(
        options=resolved(dataset),
        examples={name: len(split.examples) for name, split in splits.items()},
        left_out={name: split.left_out for name, split in splits.items() if split.left_out},
        overlap=overlap(splits),
    )


def _row(example: Example, prediction: Prediction, made: list[Mistake]) -> dict[str, Any]:
    row = example_row(example)
    row |= {"labels": label_rows(prediction.labels), "gold": row["labels"], "flags": prediction.flags}
    row["mistakes"] = [mistake._asdict() for mistake in made]
    return row | {key: value for key, value in prediction.trace.items() if key not in row}
