"""Commands for the cache."""

from typing import Annotated

from typer import Argument, Context, Option, Typer, confirm, echo

import absa_bench
from absa_bench.cli.common import Json, guarded, show

app = Typer()


@app.callback(invoke_without_command=True)
def cache(context: Context, as_json: Json = False) -> None:
    """Show what is stored, and its size; or clear it."""
    if context.invoked_subcommand is None:
        with guarded():
            found = absa_bench.cache_info()
        show(found, as_json)


@app.command()
def path() -> None:
    """Print the cache folder."""
    echo(absa_bench.cache_folder())


@app.command()
def clear(
    kinds: Annotated[list[str], Argument(help="Kinds that `cache` shows, or all.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete stored work."""
    if not yes:
        confirm(f"Delete {', '.join(kinds)} from {absa_bench.cache_folder()}?", abort=True, err=True)
    with guarded():
        absa_bench.cache_clear(kinds)
