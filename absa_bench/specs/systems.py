"""Expand a spec's `systems` into the rows of the table, each with a name of its own."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from absa_bench.components import LLM, Component, Head
from absa_bench.errors import UsageError, choices
from absa_bench.specs.building import Builder, Point, limit_cells, sweep_values
from absa_bench.specs.source import mistake

_DESCRIPTIVE = Component.model_fields.keys()
_EXTRAS = {
    "all labels": "trained on the labels of the whole training split, not only the pool's",
    "unlabelled text": "also trained on unlabelled text, the training split's included",
}


@dataclass(frozen=True, eq=False)
class System:
    name: str
    head: Head
    axes: dict[str, Any]
    aliases: tuple[tuple[str, str], ...]

    @property
    def notes(self) -> list[str]:
        parts = list(self.head.walk())
        # A name must not hide which model ran.
        renamed = [f"{part.name} is {part.title}" for part in parts if part.name and isinstance(part, LLM)]
        own = [
            f"{part.label}: " * (part is not self.head) + note
            for part in parts
            for note in (part.note, *part.caveats())
            if note
        ]
        return [*dict.fromkeys(renamed + own), *(_EXTRAS[extra] for extra in sorted(self.head.extras()))]

    @cached_property
    def coordinates(self) -> set[tuple[str, str]]:
        """Each axis and value by which it can be picked."""
        options = {(path, as_text(value)) for path, value in flattened(self.head)}
        return {("system", self.name), *self.aliases, *options}


def expand_systems(entries: Iterable[dict[str, Any]], builder: Builder) -> list[System]:
    systems: list[System] = []
    for entry in entries:
        if "head" not in entry:
            heads = choices(builder.registry.offers["head"])
            raise mistake(f"a system needs a `head`; {heads}", *entry)
        if "use" in entry:
            raise mistake("a system has a `head`, not a `use`", *(key for key in entry if key == "use"))
        options: dict[str, Any] = {
            key: {"sweep": value} if isinstance(value, list) else value for key, value in entry.items()
        }
        key = next(key for key in entry if key == "head")
        heads = options.pop(key)
        for head in sweep_values(key, heads) if isinstance(heads, dict) and "sweep" in heads else [heads]:
            merged = (head if isinstance(head, dict) else {"use": head}) | options
            systems += [_system(point, merged) for point in builder.build("head", merged, key)]
            limit_cells(len(systems), key)
    return _named_apart(systems)


def resolved(component: Component) -> dict[str, Any]:
    """Every option of a component and of those inside it, defaults included, in JSON types."""
    return {
        option: resolved(value) if isinstance(value, Component) else to_jsonable_python(value)
        for option, value in component
        if value is not None or option not in _DESCRIPTIVE
    }


def flattened(component: Component, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every option by its dotted path. One that is a component has its label as its value."""
    for option, value in component:
        if option not in _DESCRIPTIVE:
            yield prefix + option, _axis_value(value)
        if isinstance(value, Component):
            yield from flattened(value, f"{prefix}{option}.")


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _axis_value(value: Any) -> Any:
    return value.label if isinstance(value, Component) else to_jsonable_python(value)


def _system(point: Point, written: Iterable[str]) -> System:
    head: Head = point.value
    listed = [key for key in (*head.axes, *written) if key in type(head).model_fields]
    values = {key: getattr(head, key) for key in listed} | dict(point.swept)
    axes = {str(key): _axis_value(value) for key, value in values.items() if key not in _DESCRIPTIVE}
    aliases = tuple((path or "head", name) for path, name in point.aliases)
    return System(head.label, head, {"head": head.use} | axes, (*aliases, ("system", head.label)))


def _named_apart(systems: list[System]) -> list[System]:
    """Drop exact repeats, and add to a shared name the options on which its bearers differ."""
    distinct = list({json.dumps(resolved(system.head)): system for system in systems}.values())
    groups = defaultdict(list)
    for system in distinct:
        groups[system.name].append(system)
    names = {}
    for name, group in groups.items():
        options = [{"head": system.head.use, **dict(flattened(system.head))} for system in group]
        values = defaultdict(set)
        for own in options:
            for path, value in own.items():
                values[path].add(as_text(value))
        for system, own in zip(group, options, strict=True):
            differing = [path for path in own if len(values[path]) > 1]
            # A component's label may already show its options, as an LLM's does its model.
            shown = [path for path in differing if own[path] != own.get(path.rpartition(".")[0], object())]
            suffix = ", ".join(f"{path}={as_text(own[path])}" for path in shown)
            names[system] = f"{name} ({suffix})" if suffix else name
    taken: set[str] = set()
    for name in names.values():
        if name in taken:
            raise UsageError(f"two systems are both called '{name}'; give each a `name`")
        taken.add(name)
    return [replace(system, name=names[system]) for system in distinct]
