"""What the commands share: options, exit statuses and printing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

import absa_bench
from absa_bench.errors import AbsaBenchError, UsageError

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Limit = Annotated[int | None, Option(metavar="N", min=1, help="Use the first N test examples.")]
Plugins = Annotated[list[Path] | None, Option(metavar="FILE.py", help="Use a plugin that is not installed.")]
Executor = Annotated[str, Option(metavar="NAME", help="local or ray; with options, '{use: ray, cpus: 8}'.")]


@contextmanager
def guarded(plugins: list[Path] | None = None) -> Iterator[None]:
    """Turn known errors into a message and a status, and keep what plugins print off standard output."""
    try:
        with redirect_stdout(sys.stderr), absa_bench.local_plugins(*plugins) if plugins else nullcontext():
            yield
    except AbsaBenchError as error:
        echo(f"error: {error}", err=True)
        raise Exit(2 if isinstance(error, UsageError) else 1) from None
    except KeyboardInterrupt:
        echo("Interrupted. Finished work is stored; the same command resumes.", err=True)
        raise Exit(130) from None


def show(result: object, as_json: bool) -> None:
    from absa_bench.cli.display import display

    display(result, as_json)
