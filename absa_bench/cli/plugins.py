"""Commands about components, and for those who write them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import absa_bench
from absa_bench.cli.common import Json, Plugins, guarded, show

app = Typer(help="Write and check plugins.", no_args_is_help=True)


def list_components(
    kind: Annotated[str | None, Argument(help="datasets, retrievers, llms, heads, formats...")] = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """List components, their options and their packages."""
    with guarded(plugin):
        components = absa_bench.list_components(kind)
    show(components, as_json)


def schema(plugin: Plugins = None) -> None:
    """Print the JSON Schema of specs, for completion in an editor."""
    with guarded(plugin):
        found = absa_bench.spec_schema()
    show(found, as_json=True)


@app.command()
def new(
    name: Annotated[Path, Argument(help="The new folder, which also names the component.")],
    kind: Annotated[str, Option(help="retriever, head, llm, dataset, reader, format...")] = "retriever",
    as_json: Json = False,
) -> None:
    """Write an installable package with a working component, a test and a spec."""
    with guarded():
        made = absa_bench.new_plugin(name, kind)
    show(made, as_json)


@app.command()
def check(
    name: Annotated[str, Argument(help="An installed package, a project's folder or a .py file.")],
    only: Annotated[list[str] | None, Option(metavar="NAME", help="Only this component.")] = None,
    options: Annotated[
        list[str] | None, Option("--set", metavar="NAME.KEY=VALUE", help="An option to try one with.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a plugin's components against their contracts."""
    with guarded():
        checked = absa_bench.check_plugin(name, only=only or (), set=options or ())
    show(checked, as_json)
    if not checked.ok:
        raise Exit(1)
