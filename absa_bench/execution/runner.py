"""Run a grid: fit every cell, generate for all the cells of an LLM together, predict, score."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from absa_bench.components import LLM
from absa_bench.errors import AbsaBenchError, StorageError, UsageError, explain
from absa_bench.examples import Request
from absa_bench.execution.collecting import collect
from absa_bench.execution.context import Services, StoredContext
from absa_bench.execution.outcomes import Outcome, joined, plain_outcome, read_outcome
from absa_bench.execution.planning import Job, profile_advice, survey
from absa_bench.execution.spending import Budget
from absa_bench.formats import Format
from absa_bench.reporting.directory import claim_directory, default_directory, write_directory
from absa_bench.reporting.results import Results
from absa_bench.specs.building import build_one
from absa_bench.specs.grid import Filters, load_grid
from absa_bench.specs.layers import Overrides, SpecSource

log = logging.getLogger(__name__)


def run(
    spec: SpecSource,
    *,
    profile: str | None = None,
    set: Overrides = (),
    only: Filters = (),
    limit: int | None = None,
    out: str | Path | None = None,
    progress: bool = True,
) -> Results:
    """Run a spec (a path, a bundled name or a mapping), and write its results to the folder `out`.

    `set` maps dotted paths to values, and `only` maps axes to a value or a list; either may instead be a list
    of the command line's `KEY=VALUE` strings. A wrong request raises `UsageError` before any work. A cell
    that fails raises nothing: it has the status "failed" in the results.
    """
    started = time.perf_counter()
    grid = load_grid(spec, profile, set, only, limit)
    page, services = (
        build_one(grid.registry, Format, {"use": "html"}),
        Services.open(progress, Budget(grid.spec.max_cost)),
    )
    with closing(store := services.store):
        found = survey(grid, store, services.keys)
        if found.obstacles:
            raise UsageError("\n".join(found.missing + profile_advice(found, grid, spec, store)))
        jobs = list(found.jobs.values())
        identity = [(job.key, job.data.digests["test"], str(job.cell)) for job in jobs]
        folder = default_directory(grid, identity) if out is None else Path(out).expanduser()
        claim_directory(folder)
        services.progress.say(
            f"{grid.spec.name}: {len(jobs)} cell{'s' * (len(jobs) > 1)}, {len(found.stored)} already stored"
        )
        parts = [part for job in jobs for part in job.parts]
        stored = store.holds("predictions", [part.key for part in parts])
        done = _Execution(services).run([part for part in parts if part.key not in stored])
        for part in parts:
            done[part] = done.get(part) or read_outcome(store.get("predictions", [part.key])[part.key])
        outcomes = {job: joined(job, [done[part] for part in job.parts]) for job in jobs}
    results, files = collect(grid, outcomes, found.stored, services.keys, time.perf_counter() - started)
    return write_directory(folder, results, files, page)


class _Execution:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.outcomes: dict[Job, Outcome | str] = {}

    def run(self, jobs: list[Job]) -> dict[Job, Outcome | str]:
        """The outcome of each job, or the error of one that failed."""
        keys = self.services.keys
        groups = defaultdict(list)
        for job in jobs:
            llms = [part for part in job.cell.system.head.parts().values() if isinstance(part, LLM)]
            groups[frozenset(map(keys.component, llms))].append(job)
        with self.services.progress.bar("cells", len(jobs)) as advance:
            for group in groups.values():
                contexts = self._prepare(group)
                for job in group:
                    if job in contexts:
                        with self._isolated(job):
                            self._predict(job, contexts.pop(job))
                    advance()
                self.services.generator.unload()
        return self.outcomes

    def _prepare(self, jobs: list[Job]) -> dict[Job, StoredContext]:
        """Fit the jobs, then generate together all that they are going to ask."""
        contexts = {}
        asked: dict[str, tuple[LLM, list[Request]]] = {}
        for job in jobs:
            head, seed = job.cell.system.head, job.cell.seed
            with self._isolated(job):
                context = StoredContext(self.services, job.data.material, head.extras(), seed).fit(head, seed)
                for llm, requests in head.requests(job.data.queries, context):
                    asked.setdefault(self.services.keys.component(llm), (llm, []))[1].extend(requests)
                contexts[job] = context
        for llm, requests in asked.values():
            self.services.generator.prefetch(llm, requests)
        return contexts

    def _predict(self, job: Job, context: StoredContext) -> None:
        head, queries = job.cell.system.head, job.data.queries
        started = time.perf_counter()
        self.services.generator.provisional = False
        predictions = list(head.predict(queries, context))
        if len(predictions) != len(queries):
            raise AbsaBenchError(f"{head.use} gave {len(predictions)} predictions for {len(queries)} texts")
        polarities = None
        if head.classifies:
            polarities = [list(own) for own in head.classify(queries, job.data.spans, context)]
            if list(map(len, polarities)) != list(map(len, job.data.spans)):
                raise AbsaBenchError(f"{head.use} did not give one polarity for each aspect")
        seconds = {"fit": context.fit_seconds, "predict": time.perf_counter() - started}
        outcome = plain_outcome(Outcome(predictions, context.fitted, seconds, polarities))
        if not self.services.generator.provisional:
            self.services.store.put("predictions", job.key, outcome)
        self.outcomes[job] = read_outcome(outcome)

    @contextmanager
    def _isolated(self, job: Job) -> Iterator[None]:
        try:
            yield
        except StorageError:
            raise
        except Exception as error:
            log.debug("%s failed", job.cell, exc_info=True)
            self.outcomes[job] = explain(error)
            self.services.progress.say(f"failed: {job.cell}: {explain(error)}")
