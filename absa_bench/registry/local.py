"""Plugins that are not installed: a Python file, or a project's folder."""

import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import cast

from absa_bench.errors import UsageError, explain
from absa_bench.hooks import PROJECT
from absa_bench.registry.importing import current
from absa_bench.registry.offers import KINDS, Named, Offer, components_of
from absa_bench.storage.sources import package_files, top_of

LOCAL = "local"

LOCAL_OFFERS: ContextVar[dict[Path, list[Offer]]] = ContextVar("local plugins")


@contextmanager
def local_plugins(*places: str | Path) -> Iterator[None]:
    """Within this, specs may use the components of these files or project folders.

    A file needs no hook: without one, its class `LongestFirst` is called `longest-first`.
    """
    paths = [Path(place).expanduser().resolve() for place in places]
    token = LOCAL_OFFERS.set(LOCAL_OFFERS.get({}) | {path: _offers(path) for path in paths})
    try:
        yield
    finally:
        LOCAL_OFFERS.reset(token)


def _offers(path: Path) -> list[Offer]:
    if not (path.is_file() and path.suffix == ".py") and not (path / "pyproject.toml").is_file():
        raise UsageError(f"the plugin {path} is neither a .py file nor a folder with a pyproject.toml")
    try:
        package, modules = _file(path) if path.is_file() else _project(path)
        named = [each for module in modules for each in components_of(module) or _classes(module)]
    except (Exception, SystemExit) as error:
        raise UsageError(f"the plugin {path} cannot be loaded: {explain(error)}") from error
    if not named:
        raise UsageError(
            f"the plugin {path} has no hook, and no class such as a subclass of absa_bench.Retriever"
        )
    return [Offer(*each, package, LOCAL) for each in named]


def _file(file: Path) -> tuple[str, list[ModuleType]]:
    """Its folder goes last on the path, so that it can import its neighbours but hide no library."""
    if "." in file.stem:
        raise UsageError("a module's name has no dot; rename the file")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    invalidate_caches()
    if [path.resolve() for path in package_files(file.stem).values()] != [file]:
        raise UsageError(f"another module is called {file.stem}; rename the file")
    return file.name, _imported([file.stem])


def _project(folder: Path) -> tuple[str, list[ModuleType]]:
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8")).get("project", {})
    if not (modules := list(project.get("entry-points", {}).get(PROJECT, {}).values())):
        raise UsageError(f"its pyproject.toml has no [project.entry-points.{PROJECT}]")
    if sys.path[0] != (sources := str(folder / "src" if (folder / "src").is_dir() else folder)):
        sys.path.insert(0, sources)
    for name in [name for name in sys.modules if top_of(name) in map(top_of, modules)]:
        if not str(getattr(sys.modules[name], "__file__", "")).startswith(sources):  # An installed copy.
            del sys.modules[name]
    return project["name"], _imported(modules)


def _imported(modules: list[str]) -> list[ModuleType]:
    return [cast(ModuleType, current(module)) for module in modules]


def _classes(module: ModuleType) -> Named:
    return [
        (kind, re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower(), f"{module.__name__}:{name}", {})
        for name, cls in vars(module).items()
        if isinstance(cls, type) and cls.__module__ == module.__name__ and not name.startswith("_")
        for kind, base in KINDS.items()
        if issubclass(cls, base)
    ]
