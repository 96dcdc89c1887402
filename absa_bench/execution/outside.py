"""Score predictions that were made elsewhere, by the rules of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from absa_bench.components import Dataset
from absa_bench.datafiles.file import FileOptions
from absa_bench.datafiles.jsonl import example_row
from absa_bench.errors import UsageError, unknown
from absa_bench.examples import IMPLICIT, POLARITIES, Example, Prediction, text_identity
from absa_bench.execution.collecting import dataset_details, new_results, score_cell
from absa_bench.execution.data import Loader
from absa_bench.formats import Format
from absa_bench.reading import names_dataset, read_examples
from absa_bench.registry import Registry
from absa_bench.reporting.directory import CellFiles, claim_directory, write_directory
from absa_bench.reporting.ranking import build_leaderboard
from absa_bench.reporting.results import OUTSIDE, CellResult, Conditions, Results
from absa_bench.reporting.saved import RESULTS, read_runs
from absa_bench.specs.building import build_one, validate
from absa_bench.specs.layers import Overrides, overridden
from absa_bench.specs.schema import FOLDS
from absa_bench.storage.keys import digest


@dataclass(frozen=True)
class Score:
    system: str
    examples: int
    metrics: dict[str, float]
    interval: tuple[float, float] | None
    """95 %, of the F1."""
    mistakes: dict[str, int]
    left_out: dict[str, int]
    """Of the gold file."""
    folder: Path | None


def score(
    gold: str | Path,
    predictions: str | Path,
    *,
    split: str | None = None,
    limit: int | None = None,
    set: Overrides = (),
    name: str | None = None,
    all_labels: bool = False,
    out: str | Path | None = None,
    **file_options: Any,
) -> Score:
    """Score a file of predictions against a labelled file, or a dataset's test split.

    `set` gives the gold's options, such as `match.by`. With `out`, a run directory is written there, which
    `report` ranks beside the runs on the same test examples: apart, if it was trained on `all_labels`.
    `file_options` are the `format`, `encoding`, `sheet` and `columns` of the predictions.
    """
    registry, path = Registry(), Path(predictions).expanduser()
    entry = {"use": str(gold)} if names_dataset(registry, gold) else {"use": "files", "file": Path(gold)}
    dataset = build_one(registry, Dataset, overridden(entry, set))
    splits = Loader(None, FOLDS, None).splits(dataset)
    if (split := split or ("all" if "all" in splits else "test")) not in splits:
        raise UsageError(unknown("split", split, splits))
    test = splits[split].examples[:limit]
    # How the gold file is laid out says nothing of the other, but a user's words for sentiment are the same.
    options = validate(
        FileOptions, {"polarities": getattr(dataset, "polarities", {}), "blank": "no aspect"} | file_options
    )
    answers = _lined_up(test, read_examples(path, options, predicted=True).examples, path, limit)
    _check_fields(answers, dataset, path)
    cell = CellResult(
        dataset=dataset.label,
        system=name or path.stem,
        seed=0,
        status="failed",
        examples=len(test),
        axes={},
        learns_from=["all labels"] * all_labels,
        notes=["an outside system: only scored here, so what it learnt from is not checked"],
        conditions=Conditions(
            test=digest([*map(example_row, test)]),
            match=dataset.match,
            training="",
            pool="",
            pool_size=0,
            pool_select=OUTSIDE,
            pictures=None,
        ),
        provenance=dict.fromkeys(["key", "identity"], digest(answers)),
    )
    files = score_cell(cell, test, answers, ())
    details = dataset_details(dataset, {"test": splits[split]})
    results = new_results(cell.system, [cell], {dataset.label: details})
    if out is not None:
        _save(results, files, Path(out).expanduser(), [Path(gold), path], registry)
    interval = build_leaderboard([results]).columns[0].entries[cell.system].interval
    left_out = dict(splits[split].left_out)
    return Score(
        cell.system,
        len(test),
        cell.metrics or {},
        interval,
        cell.mistakes,
        left_out,
        None if out is None else results.folder,
    )


def _save(results: Results, files: CellFiles, folder: Path, inputs: list[Path], registry: Registry) -> None:
    """Writing replaces the folder's run, which must therefore be an earlier score and hold no input."""
    claim_directory(folder)
    if (folder / RESULTS).exists():
        (earlier,) = read_runs([folder])
        inside = any(each.resolve().is_relative_to((folder / "predictions").resolve()) for each in inputs)
        if inside or [cell.system for cell in earlier.cells if cell.conditions.pool_select == OUTSIDE] != [
            results.name
        ]:
            raise UsageError(f"{folder} holds another run; write to a new folder, and give `report` both")
    write_directory(folder, results, [files], build_one(registry, Format, {"use": "html"}))


def _lined_up(
    test: Sequence[Example], rows: Sequence[Example], file: Path, limit: int | None
) -> list[Prediction]:
    """By id where the ids are the gold's, or else by order. Either way, any texts must agree."""
    by_id = {row.id: row for row in rows}
    orders = [[by_id[each.id] for each in test]] if all(each.id in by_id for each in test) else []
    orders += [list(rows[: len(test)])] if all(row.text or not row.id for row in rows) else []
    if len(rows) < len(test) or (len(rows) > len(test) and limit is None):
        odd = sorted(by_id.keys() ^ {each.id for each in test})
        such = f" (the id '{odd[0]}' is in only one)" if len(odd) == abs(len(rows) - len(test)) else ""
        advice = ". To score a whole published file, name that file as the gold" * (len(rows) > len(test))
        raise UsageError(
            f"{file} has {len(rows)} examples and the gold has {len(test)}{such}; each needs one row{advice}"
        )
    lacking = next((each.id for each in test if each.id not in by_id), None)
    problem = f"it has no id '{lacking}', and no texts to go by"
    for number, order in enumerate(orders):
        pairs = list(zip(test, order, strict=True))
        differing = [
            (each, row)
            for each, row in pairs
            if row.text and text_identity(row.text) != text_identity(each.text)
        ]
        if not differing:
            _check_aspects([(each, row) for each, row in pairs if not row.text], file)
            return [_prediction(each, row) for each, row in pairs]
        if not number:
            each, row = differing[0]
            problem = f'for the example \'{each.id}\', "{each.text[:60]}", it has "{row.text[:60]}"'
    raise UsageError(f"{file} does not line up with the gold: {problem}")


def _check_aspects(pairs: list[tuple[Example, Example]], file: Path) -> None:
    """Rows without texts show that they are out of line by naming what is not in their sentences."""
    inside = [
        text_identity(label.aspect) in text_identity(example.text)
        for example, row in pairs
        for label in row.labels
        if label.aspect != IMPLICIT
    ]
    if sum(inside) < len(inside) / 2:
        raise UsageError(
            f"{file} does not line up with the gold: only {sum(inside)} of its {len(inside)} aspects are in"
            " their sentences. Check its ids and its order; if they are right, add each row's `text`"
        )


def _prediction(example: Example, row: Example) -> Prediction:
    """Offsets that do not point at their aspect in the gold's own text are left for the scorer to find."""
    return Prediction(
        tuple(
            label if label.is_at(example.text) else replace(label, start=None, end=None)
            for label in row.labels
        )
    )


def _check_fields(answers: Sequence[Prediction], dataset: Dataset, file: Path) -> None:
    """A score of nought is more likely a mismatch of conventions than a result."""
    labels = [label for answer in answers for label in answer.labels]
    for field in dataset.match.fields if labels else ():
        values = {getattr(label, field) for label in labels}
        if field == "polarity" and values.isdisjoint(POLARITIES):
            raise UsageError(
                f"{file} has no polarity that is positive, neutral or negative, but '{min(values)}'"
            )
        if values == {None}:
            raise UsageError(
                f"{file} has no {field}; choose the fields, as in --set match.fields=[aspect,polarity]"
            )
