"""Arguments and exit statuses. Nothing heavy is imported until a command runs."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option, Typer, confirm, echo

import absa_bench
from absa_bench.errors import AbsaBenchError, UsageError
from absa_bench.storage.files import encoded

app = Typer(
    help="Benchmark aspect-based sentiment analysis systems. Start with: absa-bench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cache_app = Typer()
app.add_typer(cache_app, name="cache")

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Limit = Annotated[int | None, Option(metavar="N", min=1, help="Use the first N test examples.")]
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


def main() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("absa-bench: %(message)s"))
    logger = logging.getLogger("absa_bench")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if os.environ.get("ABSA_BENCH_DEBUG") else logging.INFO)
    app(prog_name="absa-bench")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"absa-bench {version('absa-bench')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def run(
    spec: Annotated[str, Argument(help="A YAML file, or a bundled spec such as quickstart or table3.")],
    profile: Annotated[str | None, Option(metavar="NAME", help="Lay this profile over the spec.")] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set a dotted path to a YAML value.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="AXIS=VALUE", help="Keep only the matching cells.")
    ] = None,
    limit: Limit = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where results go. [default: under runs/]")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the cells, and what is stored or missing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a spec's grid of systems and score it."""
    request: dict[str, Any] = {"profile": profile, "set": overrides or (), "only": only or (), "limit": limit}
    with _guarded():
        result = absa_bench.plan(spec, **request) if dry_run else absa_bench.run(spec, out=out, **request)
    _show(result, as_json)
    if isinstance(result, absa_bench.Results) and result.failed:
        raise Exit(1)


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="DIR...", help="Run directories, or folders of them.")],
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="html, md, tex, csv, json, pdf or svg. [default: FILE's suffix]"),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save it here.")] = None,
    options: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set an option of the format.")
    ] = None,
) -> None:
    """Merge runs into a leaderboard that says which differences are real."""
    with _guarded():
        if format or output:
            result: object = absa_bench.report(*runs, format=format, to=output, set=options or ())
        elif options:
            raise UsageError("--set gives the options of a format; add --format or -o")
        else:
            result = absa_bench.leaderboard(*runs)
        if isinstance(result, bytes) and not output and sys.__stdout__ and sys.__stdout__.isatty():
            raise UsageError(f"{format} is not text; add -o FILE")
    if output:
        echo(f"Report: {output}", err=True)
    elif isinstance(result, str | bytes):
        echo(encoded(result), nl=False)
    else:
        _show(result, False)


@app.command("list")
def list_components(
    kind: Annotated[str | None, Argument(help="datasets, retrievers, llms, heads, formats...")] = None,
    as_json: Json = False,
) -> None:
    """List components, their options and their packages."""
    with _guarded():
        components = absa_bench.list_components(kind)
    _show(components, as_json)


@app.command()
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
    as_json: Json = False,
) -> None:
    """Show what a dataset or a labelled file holds."""
    with _guarded():
        reading = _reading(format, encoding, sheet, column)
        summary = absa_bench.data(
            name_or_file, split=split, to=to, polarities=_pairs(polarity), blank=blank, **reading
        )
    _show(summary, as_json)


@app.command()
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
    as_json: Json = False,
) -> None:
    """Score an outside system's predictions."""
    with _guarded():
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
    _show(result, as_json)


@app.command()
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
    as_json: Json = False,
) -> None:
    """Label a file of reviews with a run's system. If it is interrupted, the same command resumes."""
    with _guarded():
        chosen: dict[str, Any] = {
            "system": system,
            "dataset": dataset,
            "set": options or (),
            "max_cost": max_cost,
        }
        reading = _reading(format, encoding, sheet, column)
        summary = absa_bench.predict(
            run_dir, input, output, images=images, overwrite=overwrite, **chosen, **reading
        )
    _show(summary, as_json)
    if summary.failed:
        raise Exit(1)


@app.command()
def export(
    run_dir: Annotated[Path, Argument(help="A run directory.")],
    folder: Annotated[Path, Argument(help="A new folder.")],
    system: SystemName = None,
    dataset: DatasetName = None,
    as_json: Json = False,
) -> None:
    """Save a run's system to a folder that predicts on another machine."""
    with _guarded():
        exported = absa_bench.export(run_dir, folder, system=system, dataset=dataset)
    _show(exported, as_json)


@cache_app.callback(invoke_without_command=True)
def cache(context: Context, as_json: Json = False) -> None:
    """Show or clear the stored work."""
    if context.invoked_subcommand is None:
        info(as_json)


@cache_app.command()
def info(as_json: Json = False) -> None:
    """Show what is stored, and its size."""
    with _guarded():
        found = absa_bench.cache_info()
    _show(found, as_json)


@cache_app.command()
def path() -> None:
    """Print the cache folder."""
    echo(absa_bench.cache_folder())


@cache_app.command()
def clear(
    kinds: Annotated[list[str], Argument(help="Kinds that `cache info` shows, or all.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete stored work."""
    if not yes:
        confirm(f"Delete {', '.join(kinds)} from {absa_bench.cache_folder()}?", abort=True, err=True)
    with _guarded():
        absa_bench.cache_clear(kinds)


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


@contextmanager
def _guarded() -> Iterator[None]:
    """Turn known errors into a message and a status, and keep what plugins print off standard output."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except AbsaBenchError as error:
        echo(f"error: {error}", err=True)
        raise Exit(2 if isinstance(error, UsageError) else 1) from None
    except KeyboardInterrupt:
        echo("Interrupted. Finished work is stored; the same command resumes.", err=True)
        raise Exit(130) from None


def _show(result: object, as_json: bool) -> None:
    from absa_bench.cli.display import show

    show(result, as_json)
