"""The tree of commands. Nothing heavy is imported until one runs."""

import logging
import os
from typing import Annotated

from typer import Exit, Option, Typer, echo

from absa_bench.cli import benchmarking, cache, own_data, plugins

app = Typer(
    help="Benchmark aspect-based sentiment analysis systems. Start with: absa-bench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    benchmarking.run,
    benchmarking.report,
    own_data.data,
    own_data.score,
    own_data.predict,
    own_data.export,
):
    app.command()(command)
app.command("list")(plugins.list_components)
app.command()(plugins.schema)
app.add_typer(plugins.app, name="plugin")
app.add_typer(cache.app, name="cache")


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
