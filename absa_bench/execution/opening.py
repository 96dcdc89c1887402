"""Open the store, and the site that an executor names."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from absa_bench.execution.services import Services
from absa_bench.execution.site import Site
from absa_bench.execution.spending import Budget
from absa_bench.executors import Executor
from absa_bench.registry import Registry
from absa_bench.scoring import Match, Task
from absa_bench.specs.building import build_one
from absa_bench.specs.source import read_value

ExecutorChoice = str | Mapping[str, Any]
"""A name, or a mapping with `use` and its options, which may be written as YAML."""


@contextmanager
def open_site(registry: Registry, choice: ExecutorChoice, progress: bool, budget: Budget) -> Iterator[Site]:
    entry = read_value(choice, "--executor") if isinstance(choice, str) else dict(choice)
    executor = build_one(registry, Executor, entry)
    executor.check(Task((), (), Match()))
    services = Services.open(progress, budget)
    with closing(services.store), executor.connect() as cluster:
        if cluster is None:
            yield Site(services)
            return
        from absa_bench.execution.remote.site import RemoteSite

        with closing(RemoteSite(services, cluster)) as site:
            yield site
