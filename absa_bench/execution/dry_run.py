"""What a run would do, and what it would cost, without fitting or asking anything."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from absa_bench.components import LLM, Component, Head, Retriever, Trainable
from absa_bench.errors import AbsaBenchError, explain
from absa_bench.examples import Example, Query, Reply, Request
from absa_bench.execution.context import StoredContext
from absa_bench.execution.opening import ExecutorChoice, open_site
from absa_bench.execution.planning import Survey, profile_advice, survey
from absa_bench.execution.services import Services
from absa_bench.execution.spending import Budget, Usage, estimate
from absa_bench.specs.grid import Filters, load_grid
from absa_bench.specs.layers import Overrides, SpecSource
from absa_bench.storage.keys import digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedCell:
    dataset: str
    system: str
    seed: int
    axes: dict[str, Any]
    examples: int | None
    status: str
    """`stored`, `pending`, or `blocked` by what is `missing`."""
    missing: list[str]


@dataclass(frozen=True)
class Plan:
    name: str
    cells: list[PlannedCell]
    missing: list[str]
    downloads: list[str]
    usage: list[Usage]
    """For each hosted model, the requests that are not yet stored."""


def plan(
    spec: SpecSource,
    *,
    profile: str | None = None,
    set: Overrides = (),
    only: Filters = (),
    limit: int | None = None,
    shard: str | None = None,
    executor: ExecutorChoice = "local",
) -> Plan:
    """What `run` would do with the same arguments. It needs no model and no key."""
    grid = load_grid(spec, profile, set, only, limit, shard)
    with open_site(grid.registry, executor, False, Budget(None)) as site:
        found = survey(grid, site)
        usage = _usage(found, site.services)
        missing = found.missing + profile_advice(found, grid, spec, site)
    cells = []
    to_run: dict[str, Component] = {}
    for cell in grid.cells:
        job, obstacles = found.jobs.get(cell), [explain(error) for error in found.obstacles.get(cell, [])]
        status = "blocked" if obstacles else "stored" if cell in found.stored else "pending"
        examples = len(job.data.test) if job else None
        system = cell.system
        cells.append(
            PlannedCell(cell.dataset.label, system.name, cell.seed, system.axes, examples, status, obstacles)
        )
        if status == "pending":
            to_run |= {repr(part): part for part in system.head.walk()}
    downloads = dict.fromkeys(name for part in to_run.values() for name in part.downloads())
    return Plan(grid.spec.name, cells, missing, list(downloads), usage)


def _usage(found: Survey, services: Services) -> list[Usage]:
    store = services.store
    asked: dict[str, dict[str, tuple[LLM, Request]]] = {}
    uncounted: Counter[str] = Counter()
    for cell in found.jobs.keys() - found.stored | found.obstacles.keys():
        head = cell.system.head
        if not (paid := {part.label for part in head.walk() if isinstance(part, LLM) and part.tariff}):
            continue
        requests: dict[str, tuple[LLM, Request]] = {}
        try:
            for data in (part.data for part in found.jobs[cell].parts):
                context = _Rehearsal(services, data.material, head.extras(), cell.seed).fit(head, cell.seed)
                requests |= dict(context.keyed_requests(head, data.queries))
        except Exception:
            log.debug("cannot count the requests of %s", cell, exc_info=True)
        for label in paid:
            own = {key: (llm, each) for key, (llm, each) in requests.items() if llm.label == label}
            asked.setdefault(label, {}).update(own)
            uncounted[label] += not own
    return [
        estimate(label, [own[key] for key in own.keys() - store.holds("replies", own)], uncounted[label])
        for label, own in sorted(asked.items())
    ]


@dataclass(frozen=True)
class _Rehearsal(StoredContext):
    """Uses what is stored, and computes nothing. Random examples stand in for those not yet chosen."""

    guessed: list[str] = field(default_factory=list)
    """The selections that were made up for the requests now being built."""

    def keyed_requests(
        self, head: Head, queries: Sequence[Query]
    ) -> Iterator[tuple[str, tuple[LLM, Request]]]:
        """Prompts with made-up examples may be equal by chance, so their keys name the selection."""
        for llm, requests in head.requests(queries, self):
            for request in requests:
                key = self.services.keys.reply(llm, request)
                yield digest(key, self.guessed) if self.guessed else key, (llm, request)
            self.guessed.clear()

    def generate(self, llm: LLM, requests: Sequence[Request]) -> list[Reply]:
        raise AbsaBenchError("a dry run asks no model")

    def fit(self, component: Trainable, seed: int) -> Self:
        is_stored = self.services.store.find_fit(self._fit_key(component, seed))
        return super().fit(component, seed) if is_stored else self

    def select(
        self, retriever: Retriever, seed: int, queries: Sequence[Query], k: int
    ) -> list[list[Example]]:
        key = self._selection_key(retriever, seed, queries, k)
        if self.services.store.holds("selections", [key]):
            return super().select(retriever, seed, queries, k)
        self.guessed.append(key)
        return [self.random(key, query.text).sample(self.task.pool, k) for query in queries]
