"""What a plugin offers, as its hooks say."""

from dataclasses import dataclass, field
from typing import Any

import pluggy

from absa_bench import hooks
from absa_bench.components import LLM, Component, Dataset, Head, ImageEncoder, Retriever
from absa_bench.errors import UsageError, unknown
from absa_bench.executors import Executor
from absa_bench.formats import Format, Reader

KINDS: dict[str, type[Component]] = {
    base.kind: base for base in (Dataset, Retriever, LLM, ImageEncoder, Head, Reader, Format, Executor)
}

Named = list[tuple[str, str, str, dict[str, Any]]]
"""Each component's kind, name, `module:Class` and trial options."""


@dataclass(frozen=True)
class Offer:
    kind: str
    name: str
    target: str
    trial: dict[str, Any] = field(compare=False)
    package: str
    version: str


def kind_named(kind: str) -> str:
    """From what a user may type, such as "image-encoders"."""
    if (plain := kind.lower().replace("-", "_").removesuffix("s")) not in KINDS:
        raise UsageError(unknown("kind", kind, KINDS))
    return plain


def components_of(plugin: object) -> Named:
    """Call one plugin's hooks. It has a manager to itself, so that its faults stay its own."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    valid = [name for name in vars(hooks) if name.startswith(f"{hooks.PROJECT}_")]
    for name in dir(plugin):
        marked = manager.parse_hookimpl_opts(plugin, name) is not None
        if marked and name not in valid:
            raise UsageError(unknown("hook", name, valid))
        if name in valid and not marked:
            raise UsageError(f"{name} needs @hookimpl above it")
    manager.register(plugin)
    trials = {name: own for each in manager.hook.absa_bench_trials() for name, own in each.items()}
    found = [
        (kind, name, target, dict(trials.get(name, {})))
        for kind in KINDS
        for named in getattr(manager.hook, f"{hooks.PROJECT}_{kind}s")()
        for name, target in named.items()
    ]
    for _, name, target, _ in found:
        if not (isinstance(name, str) and isinstance(target, str)):
            raise UsageError(f'a hook gives names and "module:Class" strings, not {name!r}: {target!r}')
    return found
