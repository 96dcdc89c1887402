"""From a name in a spec to its class."""

import logging
import re
from collections import defaultdict
from importlib.metadata import EntryPoint, entry_points

from absa_bench.components import Component
from absa_bench.errors import UsageError, explain, unknown
from absa_bench.hooks import PROJECT
from absa_bench.registry.importing import current
from absa_bench.registry.local import LOCAL_OFFERS
from absa_bench.registry.offers import KINDS, Named, Offer, components_of
from absa_bench.registry.probing import ADVICE, probe
from absa_bench.storage.sources import is_ours

log = logging.getLogger(__name__)


class Registry:
    """The components at hand. A faulty plugin is reported, and harms only the specs that use it.

    Any component is also known as `package:name`, which is the way to one whose name is taken.
    """

    def __init__(self) -> None:
        self.offers: dict[str, dict[str, list[Offer]]] = {kind: defaultdict(list) for kind in KINDS}
        self.faults: dict[str, str] = {}
        """By package."""
        self.slow: list[EntryPoint] = []
        self._classes: dict[tuple[str, str], type[Component]] = {}
        local = [offer for own in LOCAL_OFFERS.get({}).values() for offer in own]
        for entry in entry_points(group=PROJECT):
            if package_of(entry) not in {canonical(offer.package) for offer in local}:
                self._add(entry, here=is_ours(entry.value))
        for offer in local:
            if taken := self.offers[offer.kind].get(offer.name):
                raise UsageError(
                    f"{offer.package}: {taken[0].package} has a {offer.kind} '{offer.name}'; rename yours"
                )
            self.offers[offer.kind][offer.name].append(offer)

    def has(self, kind: str, name: str) -> bool:
        while not self._candidates(kind, name) and self.slow:
            # The likeliest first, so that the others need not be waited for.
            entry = min(self.slow, key=lambda each: not {each.name, package_of(each)} & {*name.split(":")})
            self.wait_for(entry)
        return bool(self._candidates(kind, name))

    def wait_for(self, slow: EntryPoint) -> None:
        log.warning("waiting for %s, which is slow to import; %s", package_of(slow), ADVICE)
        self.slow.remove(slow)
        self._add(slow, here=True)

    def unknown(self, kind: str, name: str, also: list[str] | None = None) -> str:
        ignored = "".join(f"\n{package} is ignored: {fault}" for package, fault in self.faults.items())
        return unknown(kind, name, [*self.offers[kind], *(also or ())]) + ignored

    def offer(self, kind: str, name: str) -> Offer:
        if not self.has(kind, name):
            raise UsageError(self.unknown(kind, name))
        offer, *rivals = sorted(self._candidates(kind, name), key=lambda each: not is_ours(each.target))
        if rivals and not is_ours(offer.target):
            packages = " and ".join(each.package for each in (offer, *rivals))
            raise UsageError(f"{packages} both supply the {kind} '{name}'; write {offer.package}:{name}")
        return offer

    def name_of(self, offer: Offer) -> str:
        """What a spec must call it."""
        alone = is_ours(offer.target) or self.offers[offer.kind][offer.name] == [offer]
        return offer.name if alone else f"{offer.package}:{offer.name}"

    def every(self, kind: str) -> list[Offer]:
        return [offer for _, own in sorted(self.offers[kind].items()) for offer in own]

    def load(self, kind: str, name: str) -> type[Component]:
        if (kind, name) not in self._classes:
            offer = self.offer(kind, name)
            for rival in (each for each in self._candidates(kind, name) if each != offer):
                log.warning(
                    "'%s' is the built-in %s; that of %s is %s",
                    name,
                    kind,
                    rival.package,
                    self.name_of(rival),
                )
            try:
                found = current(offer.target)
                if not (isinstance(found, type) and issubclass(found, KINDS[kind])):
                    raise UsageError(f"{offer.target} is not a subclass of absa_bench.{KINDS[kind].__name__}")
                if found.__abstractmethods__:
                    raise UsageError(f"{offer.target} lacks {', '.join(sorted(found.__abstractmethods__))}")
            except (Exception, SystemExit) as error:
                raise UsageError(
                    f"the {kind} '{name}' of {offer.package} is broken: {explain(error)}"
                ) from error
            self._classes[kind, name] = found
        return self._classes[kind, name]

    def _candidates(self, kind: str, name: str) -> list[Offer]:
        package, _, own = name.rpartition(":")
        found = self.offers[kind].get(own, [])
        return [each for each in found if not package or canonical(each.package) == canonical(package)]

    def _add(self, entry: EntryPoint, here: bool) -> None:
        assert entry.dist
        package, version = entry.dist.name, entry.dist.version  # Each reads the package's metadata anew.
        try:
            named: Named | None = components_of(entry.load()) if here else probe(entry)
        except (Exception, SystemExit) as error:
            self.faults[package] = explain(error)
            log.warning("plugin '%s' of %s is ignored: %s", entry.name, package, explain(error))
            return
        self.slow += [entry] * (named is None)
        for each in named or ():
            offer = Offer(*each, package, version)
            self.offers[offer.kind][offer.name].append(offer)


def canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def package_of(entry: EntryPoint) -> str:
    return canonical(entry.dist.name if entry.dist else entry.name)
