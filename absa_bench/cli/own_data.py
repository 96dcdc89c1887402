"""Commands for users' own files."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import absa_bench
from absa_bench.cli.common import Executor, Json, Limit, Plugins, guarded, show
from absa_bench.errors import UsageError

FileFormat = Annotated[str | None, Option(metavar="NAME", help="The file's. [default: from its contents]")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Western Windows.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Of a workbook that has several.")]
Columns = Annotated[
    list[str] | None, Option(metavar="ROLE=NAME", help="A column's heading, such as text=Body.")
]
SystemName = Annotated[
    str | None, Option(metavar="NAME", help="[default: the best on dev or in cross-validation]")
]
DatasetName = Annotated[str | None, Option(metavar="NAME", help="Of a run that has several.")]


def data(
    name_or_file: Annotated[str, Argument(help="A dataset such as lap14, or a labelled file.")],
    split: Annotated[str | None, Option(metavar="NAME", help="Only this split.")] = None,
    to: Annotated[Path | None, Option(metavar="FILE.jsonl", help="Also save it as JSON Lines.")] = None,
    format: FileFormat = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    column: Columns = None,
    polarity: Annotated[
        list[str] | None, Option(metavar="WORD=POLARITY", help="What your word or number means.")
    ] = None,
    blank: Annotated[
        str | None, Option(help="What a row with no label is: 'no aspect' or 'unlabelled'.")
    ] = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Show what a dataset or a labelled file holds."""
    with guarded(plugin):
        reading = _reading(format, encoding, sheet, column)
        summary = absa_bench.data(
            name_or_file, split=split, to=to, polarities=_pairs(polarity), blank=blank, **reading
        )
    show(summary, as_json)


def score(
    gold: Annotated[str, Argument(help="A labelled file, or a dataset such as lap14.")],
    predictions: Annotated[Path, Argument(help="A system's labels for the same examples.")],
    split: Annotated[str | None, Option(metavar="NAME", help="Of a dataset. [default: test]")] = None,
    limit: Limit = None,
    options: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="An option of the gold, such as match.by=position."),
    ] = None,
    name: Annotated[str | None, Option(help="The system's. [default: the file's]")] = None,
    all_labels: Annotated[
        bool, Option("--all-labels", help="It was trained on the whole training split.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save it as a run, for `report` to rank.")] = None,
    format: FileFormat = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    column: Columns = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Score an outside system's predictions."""
    with guarded(plugin):
        result = absa_bench.score(
            gold,
            predictions,
            split=split,
            limit=limit,
            set=options or (),
            name=name,
            all_labels=all_labels,
            out=out,
            **_reading(format, encoding, sheet, column),
        )
    show(result, as_json)


def predict(
    run_dir: Annotated[Path, Argument(help="A run directory, or an exported system.")],
    input: Annotated[
        Path, Argument(help="Reviews as CSV, TSV, xlsx, JSON Lines, or text with one on each line.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx or .jsonl file.")
    ],
    system: SystemName = None,
    dataset: DatasetName = None,
    options: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="An option of the system, such as llm.base_url."),
    ] = None,
    max_cost: Annotated[
        float | None, Option(min=0, help="The most to spend on APIs. [default: the run's]")
    ] = None,
    format: FileFormat = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    column: Columns = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="Where the images are. [default: beside INPUT]")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an output that this did not write.")
    ] = False,
    executor: Executor = "local",
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Label a file of reviews with a run's system. If it is interrupted, the same command resumes."""
    with guarded(plugin):
        chosen: dict[str, Any] = {
            "system": system,
            "dataset": dataset,
            "set": options or (),
            "max_cost": max_cost,
        }
        reading = _reading(format, encoding, sheet, column)
        summary = absa_bench.predict(
            run_dir, input, output, images=images, overwrite=overwrite, executor=executor, **chosen, **reading
        )
    show(summary, as_json)
    if summary.failed:
        raise Exit(1)


def export(
    run_dir: Annotated[Path, Argument(help="A run directory.")],
    folder: Annotated[Path, Argument(help="A new folder.")],
    system: SystemName = None,
    dataset: DatasetName = None,
    executor: Executor = "local",
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Save a run's system to a folder that predicts on another machine."""
    with guarded(plugin):
        exported = absa_bench.export(run_dir, folder, system=system, dataset=dataset, executor=executor)
    show(exported, as_json)


def _reading(
    format: str | None, encoding: str | None, sheet: str | None, columns: list[str] | None
) -> dict[str, Any]:
    return {"format": format, "encoding": encoding, "sheet": sheet, "columns": _pairs(columns)}


def _pairs(given: list[str] | None) -> dict[str, str]:
    if malformed := [each for each in given or () if "=" not in each]:
        raise UsageError(
            f"'{malformed[0]}' needs an equals sign, as in --column text=Body or --polarity good=positive"
        )
    return dict(each.split("=", 1) for each in given or ())
