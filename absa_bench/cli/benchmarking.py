"""Commands that run grids and report on them."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

import absa_bench
from absa_bench.cli.common import Executor, Json, Limit, Plugins, guarded, show
from absa_bench.errors import UsageError
from absa_bench.storage.files import encoded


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
    shard: Annotated[str | None, Option(metavar="I/N", help="Run one of N parts, counted from 1.")] = None,
    executor: Executor = "local",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where results go. [default: under runs/]")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the cells, and what is stored or missing.")
    ] = False,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Run a spec's grid of systems and score it."""
    request: dict[str, Any] = {"profile": profile, "set": overrides or (), "only": only or (), "limit": limit}
    request |= {"shard": shard, "executor": executor}
    with guarded(plugin):
        result = absa_bench.plan(spec, **request) if dry_run else absa_bench.run(spec, out=out, **request)
    show(result, as_json)
    if isinstance(result, absa_bench.Results) and result.failed:
        raise Exit(1)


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
    plugin: Plugins = None,
) -> None:
    """Merge runs into a leaderboard that says which differences are real."""
    with guarded(plugin):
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
        show(result, False)
