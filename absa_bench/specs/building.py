"""Turn a spec's entries into validated components, one for each point of their grid."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, cast, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from absa_bench.components import Component
from absa_bench.errors import UsageError, unknown
from absa_bench.registry import KINDS, Registry
from absa_bench.specs.source import mistake

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Point:
    """One value of an option, with the sweeps that led to it and the other names `--only` knows it by.

    Both are keyed by dotted paths below the option; "" is the option itself.
    """

    value: Any
    swept: tuple[tuple[str, Any], ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()


class Builder:
    def __init__(self, registry: Registry, named: Mapping[str, Any]) -> None:
        self.registry = registry
        self.named = named
        self.used: set[str] = set()

    def build(self, kind: str, entry: Any, near: object, within: tuple[str, ...] = ()) -> list[Point]:
        """Every variant of a component entry. `near` is a key to blame when nothing closer is known."""
        entry, aliases = self._follow_names(kind, entry, near, within)
        use = entry["use"]
        if not self.registry.has(kind, use):
            raise mistake(self.registry.unknown(kind, use, list(self.named)), use, near)
        try:
            cls = self.registry.load(kind, use)
        except UsageError as error:
            raise mistake(str(error), use, near) from error
        entry = self._known_options(cls, entry)
        choices = [self._choices(cls, key, value, (*within, *aliases)) for key, value in entry.items()]
        limit_cells(prod(map(len, choices)), use, near)
        points = []
        for combination in product(*choices):
            chosen = dict(zip(entry, combination, strict=True))
            component = validate(cls, {key: point.value for key, point in chosen.items()}, use, near)
            swept = [(_join(key, path), value) for key in chosen for path, value in chosen[key].swept]
            names = [(_join(key, path), name) for key in chosen for path, name in chosen[key].aliases]
            points.append(Point(component, tuple(swept), (*names, *(("", name) for name in (use, *aliases)))))
        return points

    def check_unused(self) -> None:
        """A named component that no system uses may be incomplete, but may not be misspelt."""
        for name, entry in self.named.items():
            if name in self.used:
                continue
            if isinstance(entry, dict) and "use" not in entry:
                others = [other for other in self.named if other != name]
                raise mistake(f"{unknown('component', name, others)} (a new one needs `use`)", name)
            entry, _ = self._follow_names("component", name, name, ())
            kinds = [kind for kind in KINDS if entry["use"] in self.registry.offers[kind]]
            if not (kinds := kinds or [kind for kind in KINDS if self.registry.has(kind, entry["use"])]):
                every = [use for offers in self.registry.offers.values() for use in offers]
                raise mistake(unknown("component", entry["use"], every), entry["use"], name)
            self._known_options(self.registry.load(kinds[0], entry["use"]), entry)

    def _follow_names(
        self, kind: str, entry: Any, near: object, within: tuple[str, ...]
    ) -> tuple[dict[str, Any], list[str]]:
        """The entry as a mapping whose `use` is a registered name, and the spec's names met on the way."""
        options: dict[str, Any] = {}
        aliases: list[str] = []
        while True:
            entry = {"use": entry} if isinstance(entry, str) else entry
            if not isinstance(entry, dict) or not isinstance(use := entry.get("use"), str):
                if aliases and isinstance(entry, dict):
                    raise mistake(f"the component '{aliases[-1]}' needs a `use`", near)
                raise mistake(f"each {kind} is a name, or a mapping with `use` and its options", near)
            options = entry | options | {"use": use}
            if use not in self.named or use in aliases:
                return options, aliases
            if use in within:
                raise mistake(f"the component '{use}' contains itself", use, near)
            self.used.add(use)
            aliases.append(use)
            entry, near = self.named[use], next(name for name in self.named if name == use)

    def _known_options(self, cls: type[Component], entry: dict[str, Any]) -> dict[str, Any]:
        for key in entry:
            if key not in cls.model_fields and not getattr(key, "stale", False):
                valid = cls.model_fields.keys() - {"use"}
                raise mistake(f"{entry['use']}: {unknown('option', key, valid)}", key)
        return {key: value for key, value in entry.items() if key in cls.model_fields}

    def _choices(self, cls: type[Component], key: str, value: Any, within: tuple[str, ...]) -> list[Point]:
        swept = isinstance(value, dict) and "sweep" in value
        values = sweep_values(key, value) if swept else [value]
        field = cls.model_fields[key]
        base = _among(field.annotation, Component)
        points = []
        for each in (_over(field.default, each) for each in values):
            found = self.build(base.kind, each, key, within) if base and each is not None else [Point(each)]
            points += [Point(p.value, (("", p.value),) * swept + p.swept, p.aliases) for p in found]
            limit_cells(len(points), key)
        return points


def build_one[C: Component](registry: Registry, base: type[C], entry: str | Mapping[str, Any]) -> C:
    """A component outside any grid."""
    point, *others = Builder(registry, {}).build(base.kind, entry, None)
    if others:
        raise UsageError("only a spec can sweep options")
    return cast(C, point.value)


def _over(default: object, changes: Any) -> Any:
    """Where the default is a component, a mapping with no `use` changes only the options that it names."""
    if not (isinstance(default, Component) and isinstance(changes, dict)) or {"use", "sweep"} & {*changes}:
        return changes
    own = {option: value for option, value in default if option in default.model_fields_set}
    kept = {
        option: _over(value, {}) if isinstance(value, Component) else value for option, value in own.items()
    }
    return kept | {option: _over(own.get(option), value) for option, value in changes.items()}


def sweep_values(key: str, sweep: dict[str, Any]) -> list[Any]:
    if len(sweep) > 1 or not isinstance(values := sweep["sweep"], list) or not values:
        raise mistake(f"{key}: an axis needs a list of at least one value, and nothing beside it", key)
    return values


def limit_cells(count: int, *near: object) -> None:
    if count > MAX_CELLS:
        raise mistake(f"the grid is over the limit of {MAX_CELLS:,} cells", *near)


def validate[M: BaseModel](model: type[M], options: dict[str, Any], *near: object) -> M:
    """Validate options, turning the first fault into a message with its line. Values are not echoed."""
    try:
        return model.model_validate(options)
    except ValidationError as error:
        faults = error.errors()
        fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
        raise _located(model, options, fault, near) from None


def _located(
    model: type[BaseModel], options: dict[str, Any], fault: ErrorDetails, near: tuple[object, ...]
) -> UsageError:
    keys: list[str] = []
    node: Any = options
    for step in fault["loc"]:
        if isinstance(node, dict) and step in node:
            keys.append(next(key for key in node if key == step))
            node = node[step]
            field = model.model_fields.get(str(step))
            model = (field and _among(field.annotation, BaseModel)) or model
    message = fault["msg"].removeprefix("Value error, ")
    path = keys
    if fault["type"] == "extra_forbidden":
        path, message = keys[:-1], unknown("key", keys[-1], model.model_fields)
    elif fault["type"] == "missing":
        message = f"'{fault['loc'][-1]}' is required"
    elif fault["type"] == "model_type":
        wanted = model.__name__.lower() if isinstance(node, Component) else "mapping"
        message = f"Input should be a {wanted}"
    elif isinstance(node, list) and fault["type"].endswith("_type") and fault["input"] is node:
        message += "; to try several values, write {sweep: [...]}"
    subject = ".".join(filter(None, [options.get("use"), *path]))
    return mistake(f"{subject}: {message}" if subject else message, *reversed(keys), *near)


def _among[M: BaseModel](annotation: Any, base: type[M]) -> type[M] | None:
    """The subclass of `base` that an annotation allows, if any."""
    if isinstance(annotation, type) and issubclass(annotation, base):
        return annotation
    if get_origin(annotation) in (list, dict, tuple):
        return None
    return next(filter(None, (_among(each, base) for each in get_args(annotation))), None)


def _join(key: str, path: str) -> str:
    return f"{key}.{path}" if path else str(key)
