"""Which code a component runs, and a hash of it."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec, resolve_name
from pathlib import Path

from absa_bench.components import Options
from absa_bench.hooks import PROJECT
from absa_bench.storage.files import sha256_of

BUILT_IN = "absa_bench_plugins"


def is_ours(module: str) -> bool:
    return top_of(module) in (PROJECT, BUILT_IN)


def top_of(module: str) -> str:
    return module.partition(":")[0].partition(".")[0]


@cache
def code_digest(cls: type) -> str:
    if is_ours(cls.__module__):
        return source_digest(cls.__module__)
    files, built_in = _reach(_modules_of(cls))
    own = {name: _hash(path) for name, path in files.items()}
    return _joined(own | {module: source_digest(module) for module in built_in})


@cache
def source_digest(module: str) -> str:
    """Of one of our modules, and of all that it imports, lazily too, from its own package."""
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and top_of(name) == top_of(module) and (path := _our_file(name)):
            sources[name] = _hash(path)
            pending += _imports(
                path.read_bytes(), name if path.stem == "__init__" else name.rpartition(".")[0]
            )
    return _joined(sources)


def plugin_files(source: type | str) -> dict[str, Path]:
    """All that another author's class or module is made of, by path from where Python finds it."""
    return _reach({source} if isinstance(source, str) else _modules_of(source))[0]


def package_files(top: str) -> dict[str, Path]:
    """A package's data and compiled code count as well as its source. It is found without being imported."""
    with suppress(ImportError, ValueError):
        if (spec := find_spec(top)) and spec.submodule_search_locations:
            found = {
                f"{top}/{path.relative_to(folder).as_posix()}": path
                for folder in spec.submodule_search_locations
                for path in sorted(Path(folder).rglob("*"))
            }
            return {
                name: path
                for name, path in found.items()
                if path.is_file() and "/." not in name and "/__pycache__/" not in name
            }
        if spec and spec.has_location and spec.origin:
            return {Path(spec.origin).name: Path(spec.origin)}
    return {}


def _modules_of(cls: type) -> set[str]:
    return {base.__module__ for base in cls.__mro__ if issubclass(base, Options)}


def _reach(bases: set[str]) -> tuple[dict[str, Path], set[str]]:
    """Their packages, whole, and those they import that are plugins or lie beside them; then our modules."""
    pending, seen = [*bases], set()
    homes = {_home(top_of(module)) for module in bases if not is_ours(module)} - _shared_folders()
    theirs = {*map(top_of, bases), *_plugin_packages()}
    files: dict[str, Path] = {}
    while pending:
        if (module := pending.pop()) in seen:
            continue
        seen.add(module)
        if (top := top_of(module)) != module and not is_ours(module):
            pending.append(top)
        elif not is_ours(module) and (top in theirs or _home(top) in homes):
            files |= (own := package_files(top))
            for name in (name for name in own if name.endswith(".py")):
                pending += _imports(own[name].read_bytes(), ".".join(name.split("/")[:-1]))
    return files, {module for module in seen if top_of(module) == BUILT_IN and _our_file(module)}


def _home(top: str) -> Path | None:
    """The folder in which Python finds it."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            places = [*(spec.submodule_search_locations or ()), *[spec.origin] * spec.has_location]
            return Path(str(places[0])).parent if places else None
    return None


def _shared_folders() -> set[Path | None]:
    named = {Path(each) for each in sys.path if each.endswith(("site-packages", "dist-packages"))}
    return {None, *named, *map(Path, sysconfig.get_paths().values())}


def _plugin_packages() -> set[str]:
    distributions = [entry.dist for entry in entry_points(group=PROJECT) if not is_ours(entry.value)]
    return {top_of(file.parts[0]) for each in distributions if each for file in each.files or ()}


def _our_file(module: str) -> Path | None:
    top, *rest = module.split(".")
    base = Path(_home(top) or "", top, *rest)
    return next(filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None)


def _hash(path: Path) -> str:
    if path.suffix == ".py":
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    return sha256_of(path)


@cache
def _imports(source: bytes, package: str) -> list[str]:
    with suppress(SyntaxError, ImportError, ValueError):  # Such a file cannot run either.
        return list(_imported(ast.parse(source), package))
    return []


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _joined(hashes: dict[str, str]) -> str:
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()
