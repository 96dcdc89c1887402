"""Find plugins by entry point, and import their components on demand."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pkgutil import resolve_name

import pluggy

from absa_bench import hooks
from absa_bench.components import LLM, Component, Dataset, Head, ImageEncoder, Retriever
from absa_bench.errors import UsageError, explain, unknown
from absa_bench.formats import Format, Reader

log = logging.getLogger(__name__)

KINDS: dict[str, type[Component]] = {
    base.kind: base for base in (Dataset, Retriever, LLM, ImageEncoder, Head, Reader, Format)
}


@dataclass(frozen=True)
class Offer:
    """A component as a plugin names it."""

    target: str
    package: str
    version: str


class Registry:
    """The installed components. A broken plugin is reported, and harms only the specs that use it."""

    def __init__(self) -> None:
        self.offers: dict[str, dict[str, list[Offer]]] = {kind: defaultdict(list) for kind in KINDS}
        self._classes: dict[tuple[str, str], type[Component]] = {}
        for entry in entry_points(group=hooks.PROJECT):
            assert entry.dist
            package, version = entry.dist.name, entry.dist.version
            try:
                named = _components_of(entry.load())
            except Exception as error:
                log.warning("plugin '%s' of %s is ignored: %s", entry.name, package, explain(error))
                continue
            for (kind, name), target in named.items():
                self.offers[kind][name].append(Offer(target, package, version))

    def offer(self, kind: str, name: str) -> Offer:
        if name not in self.offers[kind]:
            raise UsageError(unknown(kind, name, self.offers[kind]))
        offer, *rivals = self.offers[kind][name]
        if rivals:
            packages = " and ".join(each.package for each in (offer, *rivals))
            raise UsageError(f"{packages} both supply the {kind} '{name}'; uninstall or rename one")
        return offer

    def load(self, kind: str, name: str) -> type[Component]:
        if (kind, name) not in self._classes:
            offer = self.offer(kind, name)
            try:
                found = resolve_name(offer.target)
                if not (isinstance(found, type) and issubclass(found, KINDS[kind])):
                    raise UsageError(f"{offer.target} is not a subclass of absa_bench.{KINDS[kind].__name__}")
                if found.__abstractmethods__:
                    raise UsageError(f"{offer.target} lacks {', '.join(sorted(found.__abstractmethods__))}")
            except Exception as error:
                raise UsageError(
                    f"the {kind} '{name}' of {offer.package} is broken: {explain(error)}"
                ) from error
            self._classes[kind, name] = found
        return self._classes[kind, name]


def _components_of(plugin: object) -> Mapping[tuple[str, str], str]:
    """Call one plugin's hooks. It has a manager to itself, so that its faults stay its own."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    return {
        (kind, name): target
        for kind in KINDS
        for named in getattr(manager.hook, f"{hooks.PROJECT}_{kind}s")()
        for name, target in named.items()
    }
