"""Keys for the store: hashes of options, facts, data and source code."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from absa_bench.components import LLM, Component, Details
from absa_bench.examples import Request

_TOOLKIT = "absa_bench_plugins"


def digest(*parts: Any) -> str:
    """A hash of JSON-like data that is the same in every process."""
    text = json.dumps(parts, sort_keys=True, default=_jsonable)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Keys:
    """The keys of one run, in which each component's facts are found out once."""

    def __init__(self) -> None:
        self._facts: dict[str, Details | Exception] = {}
        self._keys: dict[int, tuple[Component, str]] = {}  # Holding the component keeps its id its own.

    def facts(self, component: Component) -> Details:
        options = digest(repr(component))
        if options not in self._facts:
            try:
                self._facts[options] = component.facts()
            except Exception as error:
                self._facts[options] = error
        if isinstance(facts := self._facts[options], Exception):
            raise facts
        return facts

    def component(self, component: Component) -> str:
        if id(component) not in self._keys:
            cls = type(component)
            options = {
                option: self.component(value) if isinstance(value, Component) else value
                for option, value in component
                if option not in {"use", "name", "note", *cls.harmless}
            }
            key = digest(cls.__qualname__, source_digest(cls.__module__), options, self.facts(component))
            self._keys[id(component)] = component, key
        return self._keys[id(component)][1]

    def reply(self, llm: LLM, request: Request) -> str:
        seed = request.seed if llm.samples and request.target is None else None
        if (wire := llm.wire_request(request)) is not None:
            return digest(wire, seed)
        return digest(
            self.component(llm), request.prompt, request.stop, request.target, request.picture, seed
        )


@cache
def source_digest(module: str) -> str:
    """A hash of a module and of all that it imports, lazily too, from its own package and the toolkit."""
    packages = {module.partition(".")[0], _TOOLKIT}
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and name.partition(".")[0] in packages and (path := _source_file(name)):
            sources[name], imports = _read_module(name, path)
            pending += imports
    return digest(sources)


def _source_file(module: str) -> Path | None:
    """Find a module's file without importing it."""
    top, *rest = module.split(".")
    package = sys.modules.get(top)
    if not hasattr(package, "__path__"):
        file = getattr(package, "__file__", None)
        return Path(file) if file and not rest else None
    for folder in getattr(package, "__path__", ()):
        base = Path(folder, *rest)
        for path in (base / "__init__.py", base.with_suffix(".py")):
            if path.is_file():
                return path
    return None


@cache
def _read_module(name: str, path: Path) -> tuple[str, list[str]]:
    source = path.read_bytes().replace(b"\r\n", b"\n")
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    return hashlib.sha256(source).hexdigest(), list(_imports(ast.parse(source), package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _jsonable(value: Any) -> Any:
    return sorted(value, key=digest) if isinstance(value, set | frozenset) else to_jsonable_python(value)
