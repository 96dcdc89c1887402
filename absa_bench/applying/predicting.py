"""Label a file of any length in bounded memory. A journal beside the output holds each finished row."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from absa_bench.applying.journal import Journal
from absa_bench.applying.labeller import Labelled, Labeller, load
from absa_bench.applying.summary import PredictSummary, tallied
from absa_bench.applying.writing import WRITERS, XLSX_CELL, XLSX_ROWS, Layout
from absa_bench.components import Dataset
from absa_bench.datafiles.file import DataFile, FileOptions
from absa_bench.datafiles.reviews import Review, ReviewFile
from absa_bench.errors import AbsaBenchError, UsageError, choices
from absa_bench.examples import Example, Query, Split
from absa_bench.execution.opening import ExecutorChoice
from absa_bench.registry import Registry
from absa_bench.reporting.results import Results
from absa_bench.specs.building import build_one, validate
from absa_bench.specs.layers import Overrides
from absa_bench.storage.files import sha256_of, writing_to
from absa_bench.storage.keys import digest

MAX_INPUT_BYTES = 20_000_000_000
MAX_COLUMNS = 2_000

_BATCH_ROWS, _BATCH_CHARACTERS = 1_000, 200_000
_HOPELESS = 100


def predict(
    source: str | Path | Results | Labeller,
    input: str | Path,
    output: str | Path,
    *,
    system: str | None = None,
    dataset: str | None = None,
    set: Overrides = (),
    max_cost: float | None = None,
    images: str | Path | None = None,
    overwrite: bool = False,
    executor: ExecutorChoice = "local",
    progress: bool = True,
    **file_options: Any,
) -> PredictSummary:
    """Label each row of a CSV, TSV, xlsx, JSON Lines or text file, with the system that `load` gives.

    `file_options` are `columns`, `sheet`, `encoding` and `format`. An interrupted call resumes.
    """
    input, output = Path(input).expanduser(), Path(output).expanduser()
    reviews = ReviewFile(DataFile(input, validate(FileOptions, file_options), MAX_INPUT_BYTES))
    layout, total = _survey(reviews, output)
    with ExitStack() as opened:
        if not isinstance(labeller := source, Labeller):
            chosen: dict[str, Any] = {"system": system, "dataset": dataset, "set": set, "max_cost": max_cost}
            labeller = opened.enter_context(
                closing(load(labeller, executor=executor, progress=progress, **chosen))
            )
        store, recipe = labeller.services.store, labeller.recipe
        opened.enter_context(store.lock(digest(output.resolve())))
        _check_replaceable(output, labeller, overwrite)
        contents = sha256_of(input)
        key = digest(contents, reviews.file.options, images, labeller.identity)
        journal = Journal(output.with_name(f".{output.name}.journal"), key)
        summary = PredictSummary(
            recipe.name, recipe.reason, recipe.notes + reviews.notes, output, resumed=journal.rows
        )
        with labeller.services.progress.bar("labelling", total - journal.rows) as advance:
            for batch in _batches(islice(reviews, journal.rows, None), labeller.workers):
                journal.add(_labelled(batch, labeller, input, images))
                advance(len(batch))
        if sha256_of(input) != contents:
            raise UsageError(f"{input} changed while it was being labelled; run the command again")
        draft = output.with_name(f".{output.name}.draft")
        with writing_to(output):
            try:
                WRITERS[output.suffix.lower()](
                    draft, tallied(zip(reviews, journal, strict=True), summary), layout
                )
                store.put("facts", digest("written", sha256_of(draft)), True)
                draft.replace(output)
            finally:
                draft.unlink(missing_ok=True)
            journal.file.unlink()
    return summary


def _survey(reviews: ReviewFile, output: Path) -> tuple[Layout, int]:
    """Read the whole input once, so that what is wrong with it shows before any work."""
    input, suffix = reviews.file.path, output.suffix.lower()
    if output.exists() and output.samefile(input):
        raise UsageError(f"{output} is the input; write to another file")
    if suffix not in WRITERS or output.is_dir():
        raise UsageError(f"{output} must be a file whose name gives its format; {choices(WRITERS)}")
    columns: dict[str, None] = {}
    faults: list[str] = []  # The last, while every row has one.
    total = 0
    for total, review in enumerate(reviews, start=1):
        columns |= dict.fromkeys(review.columns)
        faults = [review.fault] if review.fault and (total == 1 or faults) else []
        if len(columns) > MAX_COLUMNS:
            raise UsageError(f"{input} is over the limit of {MAX_COLUMNS:,} columns")
        if suffix == ".xlsx" and (
            total > XLSX_ROWS or any(len(str(cell)) > XLSX_CELL for cell in review.columns.values())
        ):
            raise UsageError(f"row {total} of {input} is more than a workbook can hold; write a .csv file")
    if not total or faults:
        raise UsageError(f"{input} holds no reviews" + "".join(f": {fault}" for fault in faults))
    own = reviews.table.delimiter if reviews.table and reviews.table.delimiter != "\t" else ","
    return Layout(list(columns), "\t" if suffix == ".tsv" else own), total


def _check_replaceable(output: Path, labeller: Labeller, overwrite: bool) -> None:
    """Only an earlier output, unedited since, is replaced without being asked for."""
    if not output.exists():
        return
    for source in filter(Path.exists, labeller.sources):
        if output.samefile(source) or output.resolve().is_relative_to(source.resolve()):
            raise UsageError(f"{output} is part of the system's data or its run; write to another file")
    ours = labeller.services.store.holds("facts", [digest("written", sha256_of(output))])
    if not (overwrite or ours or not output.stat().st_size):
        raise UsageError(f"{output} already exists; write to another file, or add --overwrite")


def _batches(reviews: Iterable[Review], workers: int) -> Iterator[list[Review]]:
    batch, characters = [], 0
    for review in reviews:
        batch.append(review._replace(columns={}))
        characters += len(review.text)
        if len(batch) == workers * _BATCH_ROWS or characters >= workers * _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _labelled(
    batch: list[Review], labeller: Labeller, input: Path, images: str | Path | None
) -> list[Labelled]:
    examples = tuple(Example(each.id, "" if each.fault else each.text, (), each.image) for each in batch)
    if sees := labeller.head.needs_pictures():
        options = {"use": "files", "file": input, "images": images, "pixels": labeller.recipe.pixels}
        examples = (
            build_one(Registry(), Dataset, options).with_pictures({"all": Split(examples)})["all"].examples
        )
    results = labeller.predict(each.query if sees else Query("", each.text) for each in examples)
    asked = [result for example, result in zip(examples, results, strict=True) if example.text.strip()]
    if len(asked) >= _HOPELESS and all(result.error for result in asked):
        raise AbsaBenchError(
            f"{len(asked)} rows in a row failed, so the fault is not theirs: {asked[0].error}."
            " Earlier rows are kept, and the same command resumes"
        )
    return [
        Labelled(error=review.fault)
        if review.fault
        else replace(
            result,
            flags=(*result.flags, *["blank image"] * bool(example.picture and not example.picture.sha256)),
        )
        for review, example, result in zip(batch, examples, results, strict=True)
    ]
