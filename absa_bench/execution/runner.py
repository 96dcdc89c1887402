"""Run a grid: fit every cell, generate for all the cells of an LLM together, predict, score."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from absa_bench.components import LLM
from absa_bench.errors import UsageError, explain
from absa_bench.examples import Request
from absa_bench.execution import steps
from absa_bench.execution.collecting import collect
from absa_bench.execution.opening import ExecutorChoice, open_site
from absa_bench.execution.outcomes import Outcome, concatenated, joined, plain_outcome, read_outcome
from absa_bench.execution.planning import Job, profile_advice, survey
from absa_bench.execution.site import Site, pieces
from absa_bench.execution.spending import Budget
from absa_bench.formats import Format
from absa_bench.reporting.directory import claim_directory, default_directory, write_directory
from absa_bench.reporting.results import Results
from absa_bench.specs.building import build_one
from absa_bench.specs.grid import Filters, load_grid
from absa_bench.specs.layers import Overrides, SpecSource

_LEAST_REQUESTS, _LEAST_QUERIES = 32, 40  # In one worker's piece.

log = logging.getLogger(__name__)


def run(
    spec: SpecSource,
    *,
    profile: str | None = None,
    set: Overrides = (),
    only: Filters = (),
    limit: int | None = None,
    shard: str | None = None,
    executor: ExecutorChoice = "local",
    out: str | Path | None = None,
    progress: bool = True,
) -> Results:
    """Run a spec (a path, a bundled name or a mapping), and write its results to the folder `out`.

    `set` maps dotted paths to values, and `only` maps axes to a value or a list; either may instead be a list
    of the command line's `KEY=VALUE` strings. `shard` is "I/N". A wrong request raises `UsageError` before
    any work. A cell that fails raises nothing: it has the status "failed" in the results.
    """
    started = time.perf_counter()
    grid = load_grid(spec, profile, set, only, limit, shard)
    page = build_one(grid.registry, Format, {"use": "html"})
    with open_site(grid.registry, executor, progress, Budget(grid.spec.max_cost)) as site:
        store, found = site.services.store, survey(grid, site)
        if found.obstacles:
            raise UsageError("\n".join(found.missing + profile_advice(found, grid, spec, site)))
        jobs = list(found.jobs.values())
        identity = [(job.key, job.data.digests["test"], str(job.cell)) for job in jobs]
        folder = default_directory(grid, identity) if out is None else Path(out).expanduser()
        claim_directory(folder, grid.shard)
        site.services.progress.say(
            f"{grid.spec.name}: {len(jobs)} cell{'s' * (len(jobs) > 1)}, {len(found.stored)} already stored"
        )
        parts = [part for job in jobs for part in job.parts]
        stored = store.holds("predictions", [part.key for part in parts])
        pending = [part for part in parts if part.key not in stored]
        with site.services.progress.bar("cells", len(pending)) as advance:
            done = _Execution(site, advance).run(pending)
        for part in parts:
            done[part] = done.get(part) or read_outcome(store.get("predictions", [part.key])[part.key])
        outcomes = {job: joined(job.data, [done[part] for part in job.parts]) for job in jobs}
        results, files = collect(
            grid, outcomes, found.stored, site.services.keys, time.perf_counter() - started
        )
    return write_directory(folder, results, files, page)


class _Execution:
    def __init__(self, site: Site, advance: Callable[[], None]) -> None:
        self.site, self.services, self._advance = site, site.services, advance
        self.outcomes: dict[Job, Outcome | str] = {}

    def run(self, jobs: list[Job]) -> dict[Job, Outcome | str]:
        """The outcome of each job, or the error of one that failed."""
        groups = defaultdict(list)
        for job in jobs:
            groups[frozenset(map(self.services.keys.component, job.cell.system.head.llms()))].append(job)
        for group in groups.values():
            asking = self._prepare(group)
            self._predict([job for job in group if job not in self.outcomes], asking)
            self.site.release()
        return self.outcomes

    def _prepare(self, jobs: list[Job]) -> set[Job]:
        """Fit the jobs, then generate together all that they are going to ask. Say which ask anything."""
        jobs = _fits_first(jobs)
        asked: dict[int, list[tuple[LLM, list[Request]]]] = {}
        calls = [(job.cell.system.head, job.learner, job.data.queries) for job in jobs]
        for index, result in self.site.map(steps.prepare, calls):
            if isinstance(result, Exception):
                self._fail(jobs[index], result)
            elif result:
                asked[index] = result
        by_llm: dict[str, tuple[LLM, list[Request]]] = {}
        for llm, requests in (pair for index in sorted(asked) for pair in asked[index]):
            by_llm.setdefault(self.services.keys.component(llm), (llm, []))[1].extend(requests)
        for llm, requests in by_llm.values():
            self._generate(llm, requests)
        return {jobs[index] for index in asked}

    def _generate(self, llm: LLM, requests: list[Request]) -> None:
        """Neighbours in prompt order share prefixes. A piece that fails is met again by its cells."""
        if (width := self.site.width([llm])) > 1:
            requests = sorted(self.services.generator.unanswered(llm, requests), key=lambda each: each.prompt)
        cuts = pieces(len(requests), 1 if width == 1 else 4 * width, _LEAST_REQUESTS)
        list(self.site.map(steps.answer, [(llm, llm, requests[cut]) for cut in cuts]))

    def _predict(self, jobs: list[Job], answered: set[Job]) -> None:
        """Where workers outnumber the jobs, those whose work is still ahead are split."""
        shares = self.site.width([job.cell.system.head for job in jobs]) // len(jobs) if jobs else 1
        cuts = {
            job: pieces(len(job.data.test), 1 if job in answered else shares, _LEAST_QUERIES) for job in jobs
        }
        places = [(job, cut) for job in jobs for cut in cuts[job]]
        calls = [
            (head, job.learner, job.data.queries[cut], job.data.spans[cut] if head.classifies else None)
            for job, cut in places
            for head in [job.cell.system.head]
        ]
        done: dict[Job, dict[int, tuple[object, bool]]] = defaultdict(dict)
        for index, result in self.site.map(steps.predict, calls):
            if (job := places[index][0]) in self.outcomes:
                continue
            if isinstance(result, Exception):
                self._fail(job, result)
                continue
            done[job][index] = result
            if len(done[job]) == len(cuts[job]):
                plains, final = zip(*(own for _, own in sorted(done.pop(job).items())), strict=True)
                self.outcomes[job] = outcome = concatenated([*map(read_outcome, plains)])
                if all(final):
                    self.services.store.put("predictions", job.key, plain_outcome(outcome))
                self._advance()

    def _fail(self, job: Job, error: Exception) -> None:
        log.debug("%s failed", job.cell, exc_info=error)
        self.outcomes[job] = explain(error)
        self.services.progress.say(f"failed: {job.cell}: {explain(error)}")
        self._advance()


def _fits_first(jobs: list[Job]) -> list[Job]:
    """A job that would only wait for another's fit goes after those that have one of their own."""
    seen: Counter[object] = Counter()
    turns = {}
    for job in jobs:
        turns[job] = seen[job.cell.fits, job.data]
        seen[job.cell.fits, job.data] += 1
    return sorted(jobs, key=turns.__getitem__)
