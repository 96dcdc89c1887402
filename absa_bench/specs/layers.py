"""Lay `extends`, then a profile, then overrides over a spec: mappings merge, lists replace."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from absa_bench.errors import UsageError, unknown
from absa_bench.specs.source import Written, from_python, mistake, read_file, read_value, spec_relative

SpecSource = str | Path | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside it in a checkout.
BUNDLED = (_PACKAGE if (_PACKAGE / "benchmarks").is_dir() else _PACKAGE.parent) / "benchmarks"


def bundled_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def compose(spec: SpecSource, profile: str | None, overrides: Overrides) -> dict[str, Any]:
    """The spec as one document. `overrides` maps dotted paths to values, or lists `KEY=YAML` strings."""
    if isinstance(spec, Mapping):
        document = _extend(from_python(dict(spec), "spec"), ())
    else:
        path = _find(spec)
        own = read_file(path)
        own.setdefault("name", path.stem)
        document = _extend(own, (path.resolve(),))
    if profile is not None:
        document = _merge(document, _profile(document, profile))
    return overridden(document, overrides)


def overridden(document: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    for key, value in _assignments(overrides):
        document = _assign(document, key, key.split("."), value)
    return document


def _find(spec: str | Path) -> Path:
    path = spec_relative(spec) if isinstance(spec, Written) else Path(spec).expanduser()
    if path.is_file():
        return path
    bundled = bundled_specs()
    if spec in bundled:
        return bundled[str(spec)]
    raise mistake(f"there is no file {path}, and it is an {unknown('bundled spec', spec, bundled)}", spec)


def _extend(document: dict[str, Any], chain: tuple[Path, ...]) -> dict[str, Any]:
    if "extends" not in document:
        return document
    key = next(key for key in document if key == "extends")
    parent = document.pop(key)
    if not isinstance(parent, str):
        raise mistake("`extends` takes one file or bundled spec", key)
    path = _find(parent)
    if path.resolve() in chain:
        raise mistake(f"{path} extends itself", key)
    merged: dict[str, Any] = _merge(_extend(read_file(path), (*chain, path.resolve())), document)
    return merged


def _profile(document: dict[str, Any], name: str) -> dict[str, Any]:
    profiles = document.get("profiles", {})
    if not isinstance(profiles, dict) or name not in profiles:
        raise UsageError(unknown("profile", name, profiles if isinstance(profiles, dict) else ()))
    if not isinstance(profile := profiles[name], dict):
        raise mistake(f"the profile '{name}' must be a mapping", *(key for key in profiles if key == name))
    return profile


def _merge(base: Any, layer: Any) -> Any:
    if _branches(layer) and base is not None and not _branches(base):
        base = {"by_dataset": dict.fromkeys(["otherwise", *_branches(layer)], base)}
    if not (isinstance(base, dict) and isinstance(layer, dict)) or "sweep" in layer or "sweep" in base:
        return layer
    if _branches(base) and "by_dataset" not in layer:
        layer = {"by_dataset": dict.fromkeys(_branches(base), layer)}
    swapped = "use" in base and layer.get("use", base["use"]) != base["use"]
    written_last = {key: key for key in layer}
    merged = {written_last.get(key) or _kept(key, swapped): value for key, value in base.items()}
    return merged | {key: _merge(base.get(key), value) for key, value in layer.items()}


def _branches(node: Any) -> dict[str, Any]:
    values = node.get("by_dataset") if isinstance(node, dict) else None
    return values if isinstance(values, dict) else {}


def _kept(key: str, swapped: bool) -> str:
    return Written.at(key.origin, key, stale=True) if swapped and isinstance(key, Written) else key


def _assignments(overrides: Overrides) -> Iterable[tuple[Written, Any]]:
    if isinstance(overrides, Mapping):
        for key, value in overrides.items():
            yield from_python(key, f"set {key}"), from_python(value, f"set {key}")
        return
    for assignment in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise UsageError(f"--set takes KEY=VALUE, such as pool=50, not '{assignment}'")
        yield from_python(key, f"--set {key}"), read_value(value, f"--set {key}")


def _assign(node: Any, key: Written, path: list[str], value: Any) -> Any:
    """A copy of `node` with `value` laid over it at `path`. YAML aliases share nodes, so none is changed."""
    if not path:
        return _merge(node, value)
    step, rest = Written.at(key.origin, path[0]), path[1:]
    if step == "by_dataset" and not _branches(node):
        return _merge(node, {step: _assign(None, key, rest, value)})
    if isinstance(node, list):
        if not (step.isdecimal() and int(step) < len(node)):
            raise mistake(f"'{step}' must be a position in the list, from 0 to {len(node) - 1}", key)
        node = copy(node)
        node[int(step)] = _assign(node[int(step)], key, rest, value)
        return node
    if isinstance(node, str):  # A component given by its name alone.
        node = {Written.at(key.origin, "use"): node}
    if not isinstance(node, dict):
        node = {}
    return _merge(node, {step: _assign(node.get(step), key, rest, value)})
