"""Read YAML so that every key and string remembers where it was written."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BeforeValidator

from absa_bench.errors import UsageError

MAX_SPEC_BYTES = 1_000_000
MAX_VALUES = 200_000  # Once aliases are expanded.
MAX_DEPTH = 50


@dataclass(frozen=True)
class Origin:
    place: str
    folder: Path


class Written(str):
    """A key or string from a spec. A key is `stale` once a later layer has changed the `use` beside it."""

    origin: Origin
    stale: bool = False

    @classmethod
    def at(cls, origin: Origin, text: str, stale: bool = False) -> Self:
        written = cls(text)
        written.origin, written.stale = origin, stale
        return written


def mistake(message: str, *near: object) -> UsageError:
    """An error that starts with the place of the first of `near` that has one."""
    places = [f"{value.origin.place}: " for value in near if isinstance(value, Written)]
    return UsageError("".join(places[:1]) + message)


def spec_relative(path: str | Path) -> Path:
    """Resolve a path against the spec that it was written in, or else against the working directory."""
    folder = path.origin.folder if isinstance(path, Written) else Path()
    return (folder / Path(path).expanduser()).resolve()


SpecPath = Annotated[Path, BeforeValidator(lambda v: spec_relative(v) if isinstance(v, str | Path) else v)]
"""The type of an option that names a file or a folder."""


def read_file(path: Path, expected: str = "a mapping with `datasets` and `systems`") -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_SPEC_BYTES // 10**6} MB for a spec")
        document = _parse(_Loader(path.read_bytes(), path.parent, f"{path}", numbered=True))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        raise UsageError(f"{path}: not UTF-8 text ({error.reason} at byte {error.position})") from None
    if not isinstance(document, dict):
        raise UsageError(f"{path} should be {expected}")
    return document


def read_value(text: str, place: str) -> Any:
    try:
        return _parse(_Loader(text, Path(), place, numbered=False))
    except yaml.reader.ReaderError as error:
        raise UsageError(f"{place}: not valid YAML: {error.reason}") from None


def from_python(value: Any, place: str) -> Any:
    """A copy of plain Python data in the form that reading YAML gives."""
    match value:
        case str() | Path():
            return Written.at(Origin(place, Path()), str(value))
        case dict():
            return {from_python(str(key), place): from_python(item, place) for key, item in value.items()}
        case list() | tuple():
            return [from_python(item, place) for item in value]
    return value


class _Loader(yaml.SafeLoader):
    def __init__(self, content: bytes | str, folder: Path, place: str, numbered: bool) -> None:
        super().__init__(content)
        self.folder, self.place, self.numbered = folder, place, numbered

    def origin(self, mark: yaml.Mark | None) -> Origin:
        return Origin(f"{self.place}:{mark.line + 1}" if mark and self.numbered else self.place, self.folder)

    def construct_written(self, node: yaml.ScalarNode) -> Written:
        return Written.at(self.origin(node.start_mark), node.value)

    def check_tree(self, root: yaml.Node) -> None:
        """Refuse repeated keys, which YAML lets through, and aliases that blow up or loop."""
        pending, count = [(root, 0)], 1
        while pending:
            node, depth = pending.pop()
            children = node.value if isinstance(node, yaml.SequenceNode) else []
            if isinstance(node, yaml.MappingNode):
                self._check_keys([key for key, _ in node.value])
                children = [value for _, value in node.value]
            count += len(children)
            if count > MAX_VALUES or depth > MAX_DEPTH:
                raise RecursionError
            pending += [(child, depth + 1) for child in children]

    def _check_keys(self, keys: list[yaml.Node]) -> None:
        seen = set()
        for key in keys:
            place = self.origin(key.start_mark).place
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f"{place}: a key must be a name; put text that starts with {{ in quotes")
            if key.value in seen:
                raise UsageError(f"{place}: the key '{key.value}' is written twice")
            seen.add(key.value)
            if key.tag != "tag:yaml.org,2002:merge":
                key.tag = "tag:yaml.org,2002:str"


_Loader.add_constructor("tag:yaml.org,2002:str", _Loader.construct_written)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_written)
# YAML 1.1 reads 3e-5 as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d{1,2}$"), list("-+0123456789")
)


def _parse(loader: _Loader) -> Any:
    try:
        root = loader.get_single_node()
        if root is None:
            return None
        loader.check_tree(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise UsageError(f"{loader.origin(error.problem_mark).place}: not valid YAML: {cause}") from None
    except ValueError as error:
        raise UsageError(f"{loader.place}: not valid YAML: {error}") from None
    except RecursionError:
        raise UsageError(
            f"{loader.place}: over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels, aliases expanded"
        ) from None
