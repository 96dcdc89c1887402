"""Check a plugin's components against their contracts: here, and again in another process."""

import json
import logging
import os
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from absa_bench.authoring.contracts import (
    ANSWERS,
    DETERMINISTIC,
    ORDER,
    RELOAD,
    Bench,
    BreachError,
    check_options,
)
from absa_bench.components import LLM, Component, Trainable
from absa_bench.errors import UsageError, explain, unknown
from absa_bench.execution.progress import Progress
from absa_bench.registry import KINDS, Registry
from absa_bench.registry.local import LOCAL_OFFERS, local_plugins
from absa_bench.registry.lookup import canonical, package_of
from absa_bench.registry.offers import Offer
from absa_bench.registry.probing import python_calling
from absa_bench.specs.building import build_one
from absa_bench.specs.layers import Overrides, overridden
from absa_bench.specs.systems import resolved
from absa_bench.storage.keys import Keys

log = logging.getLogger(__name__)


@dataclass
class Verdict:
    kind: str
    name: str
    status: Literal["passed", "failed", "not tried"] = "passed"
    rule: str | None = None
    """The one that it breaks."""
    cause: str | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, [f"{self.kind} {self.name}", self.status, self.rule, self.cause]))


@dataclass(frozen=True)
class PluginCheck:
    package: str
    verdicts: list[Verdict]

    @property
    def ok(self) -> bool:
        """Something was tried, and nothing failed."""
        statuses = {verdict.status for verdict in self.verdicts}
        return "passed" in statuses and "failed" not in statuses


def check_plugin(
    plugin: str | Path, *, only: Iterable[str] = (), set: Overrides = (), progress: bool = True
) -> PluginCheck:
    """Try each component of an installed package, a project's folder or a file, or `only` those named.

    `set` gives options as `NAME.OPTION`, over those of the hook `absa_bench_trials`.
    """
    path = Path(plugin).expanduser()
    with ExitStack() as stack:
        if is_local := path.suffix == ".py" or (path / "pyproject.toml").is_file():
            stack.enter_context(local_plugins(path))
        registry, folder = Registry(), Path(stack.enter_context(TemporaryDirectory()))
        offers = LOCAL_OFFERS.get()[path.resolve()] if is_local else _installed(registry, str(plugin))
        trials = overridden({offer.name: offer.trial for offer in offers if offer.trial}, set)
        namesakes = Counter(offer.name for offer in offers)
        names = [only] if isinstance(only, str) else list(only)
        for name in {*names, *trials} - (valid := {offer.name for offer in offers}):
            raise UsageError(unknown("component", name, valid))
        verdicts, second, bars = [], {}, Progress(progress)
        for offer in (offer for offer in offers if offer.name in names or not names):
            bars.say(f"trying the {offer.kind} {offer.name}")
            verdicts.append(verdict := Verdict(offer.kind, offer.name))
            with _judged(verdict):
                options = trials.get(offer.name, {})
                if namesakes[offer.name] > 1:  # Of other kinds: each takes the options that it has.
                    own = registry.load(offer.kind, registry.name_of(offer)).model_fields
                    options = {option: value for option, value in options.items() if option in own}
                second[len(verdicts) - 1] = _first_try(offer, options, registry, folder / str(len(verdicts)))
        bars.say("trying them again in another process")
        for at, found in zip(second, _in_another_process(list(second.values()), folder), strict=True):
            verdicts[at] = Verdict(verdicts[at].kind, verdicts[at].name, **found)
    return PluginCheck(offers[0].package, verdicts)


def assert_conforms(plugin: str | Path, *, only: Iterable[str] = (), set: Overrides = ()) -> None:
    """For a test: `check_plugin`, in which every component must be tried, and pass."""
    __tracebackhide__ = True
    verdicts = check_plugin(plugin, only=only, set=set, progress=False).verdicts
    if faults := [str(verdict) for verdict in verdicts if verdict.status != "passed"]:
        raise AssertionError("\n".join(faults))


class _UntriedError(Exception):
    pass


def _installed(registry: Registry, package: str) -> list[Offer]:
    for entry in [entry for entry in registry.slow if package_of(entry) == canonical(package)]:
        registry.wait_for(entry)
    every = [offer for kind in KINDS for offer in registry.every(kind)]
    faults = {canonical(name): fault for name, fault in registry.faults.items()}
    if fault := faults.get(canonical(package)):
        raise UsageError(f"{package} cannot be checked: {fault}")
    if not (own := [offer for offer in every if canonical(offer.package) == canonical(package)]):
        raise UsageError(
            f"{unknown('plugin', package, [offer.package for offer in every])}, or name a file or a folder"
        )
    return own


def _first_try(offer: Offer, options: dict[str, Any], registry: Registry, folder: Path) -> dict[str, Any]:
    """What the second try needs."""
    if registry.name_of(offer) != offer.name:
        raise BreachError("its name is its own", f"another package has a {offer.kind} of that name")
    cls = registry.load(offer.kind, offer.name)
    if lacking := [
        name for name, field in cls.model_fields.items() if field.is_required() and name not in options
    ]:
        raise _UntriedError(f"it needs an option; add --set {offer.name}.{lacking[0]}=...")
    component = build_one(registry, cls, {"use": offer.name} | options)
    check_options(component, registry)
    if not options and any(isinstance(part, LLM) and part.tariff for part in component.walk()):
        raise _UntriedError("its requests may cost money; give it any option, with --set, to allow them")
    bench = Bench(component, registry, folder)
    try:
        for part in component.walk():
            part.check(bench.material.task(part.extras()))
        key = Keys().component(component)
    except UsageError as error:
        raise _UntriedError(str(error)) from error
    try:
        answers = bench.answers(component, reordered=True)
    except BreachError as breach:
        if breach.rule == ORDER:  # Chance would look the same.
            tries = [Bench(component, registry, folder / str(at)).answers(component) for at in range(2)]
            if tries[0] != tries[1]:
                raise _by_chance() from None
        raise
    moved = folder.rename(folder.with_suffix(".moved"))
    return {
        "kind": offer.kind,
        "options": resolved(component),
        "key": key,
        "answers": answers,
        "store": str(moved),
    }


def _in_another_process(tries: list[dict[str, Any]], folder: Path) -> list[dict[str, Any]]:
    """There, nothing is left in memory, and sets have another order."""
    (file := folder / "tries.json").write_text(json.dumps(tries))
    hashing = {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    command = [*python_calling(_second_tries), str(file), *map(str, LOCAL_OFFERS.get({}))]
    done = (
        subprocess.run(command, env=os.environ | hashing, capture_output=True, stdin=subprocess.DEVNULL)
        if tries
        else None
    )
    if done and done.returncode:
        cause = (
            f"the process ended with status {done.returncode}: {done.stderr.decode(errors='replace')[-300:]}"
        )
        return [{"status": "failed", "rule": RELOAD, "cause": cause}] * len(tries)
    return list(json.loads(file.read_text()))


def _second_tries(file: str, *plugins: str) -> None:
    found = []
    with local_plugins(*plugins):
        registry = Registry()
        for first in json.loads(Path(file).read_text()):
            with _judged(verdict := Verdict("", "")):
                _second_try(build_one(registry, KINDS[first["kind"]], first["options"]), first, registry)
            found.append({"status": verdict.status, "rule": verdict.rule, "cause": verdict.cause})
    Path(file).write_text(json.dumps(found))


def _second_try(component: Component, first: dict[str, Any], registry: Registry) -> None:
    if Keys().component(component) != first["key"]:
        raise BreachError(DETERMINISTIC, "its `facts` change, so nothing that it stores is found again")
    reloaded: list[Any] | Exception = first["answers"]
    store = Path(first["store"])
    if isinstance(component, Trainable):
        try:
            reloaded = Bench(component, registry, store).answers(component)
        except Exception as error:
            reloaded = error
    if Bench(component, registry, store / "anew").answers(component) != first["answers"]:
        raise _by_chance()
    if reloaded != first["answers"]:
        cause = explain(reloaded) if isinstance(reloaded, Exception) else "it answers differently"
        raise BreachError(
            RELOAD, f"{cause}; keep all that `fit` learns in `context.folder`, by relative paths"
        )


def _by_chance() -> BreachError:
    return BreachError(
        DETERMINISTIC, "two tries differ; draw from `context.random`, and sort any set that you walk"
    )


@contextmanager
def _judged(verdict: Verdict) -> Iterator[None]:
    try:
        yield
    except _UntriedError as reason:
        verdict.status, verdict.cause = "not tried", str(reason)
    except BreachError as breach:
        verdict.status, verdict.rule, verdict.cause = "failed", breach.rule, breach.cause
    except (Exception, SystemExit) as error:
        log.debug("%s failed", verdict.name, exc_info=True)
        verdict.status, verdict.rule, verdict.cause = "failed", ANSWERS, explain(error)
