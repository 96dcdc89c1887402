"""Find out, before any work, what a run would do and what stands in its way."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from absa_bench.components import Component, Dataset
from absa_bench.errors import DoesNotFitError, StorageError, UsageError, explain
from absa_bench.examples import Example, Query, Split
from absa_bench.execution.context import fit_key
from absa_bench.scoring import Task
from absa_bench.specs.grid import Cell, Filters, Grid, load_grid
from absa_bench.specs.layers import Overrides, SpecSource
from absa_bench.storage.cache import cache_folder
from absa_bench.storage.keys import Keys, digest
from absa_bench.storage.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Data:
    """A dataset as a cell sees it: its pool drawn and its test split cut."""

    splits: dict[str, Split]
    task: Task
    test: tuple[Example, ...]

    @cached_property
    def queries(self) -> tuple[Query, ...]:
        return tuple(example.query for example in self.test)

    @cached_property
    def digests(self) -> dict[str, str]:
        parts = {"task": self.task, "pool": self.task.pool, "test": self.test, "queries": self.queries}
        return {name: digest(part) for name, part in parts.items()}


@dataclass(frozen=True, eq=False)
class Job:
    """A cell with its data, and the key of its predictions."""

    cell: Cell
    data: Data
    key: str


@dataclass
class Survey:
    """The cells that are stored or can run, and what stops the others."""

    jobs: dict[Cell, Job] = field(default_factory=dict)
    stored: set[Cell] = field(default_factory=set)
    obstacles: dict[Cell, list[Exception]] = field(default_factory=dict)

    @property
    def missing(self) -> list[str]:
        return list(dict.fromkeys(explain(error) for errors in self.obstacles.values() for error in errors))

    @property
    def too_big(self) -> bool:
        return any(
            isinstance(error, DoesNotFitError) for errors in self.obstacles.values() for error in errors
        )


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


def plan(
    spec: SpecSource,
    *,
    profile: str | None = None,
    set: Overrides = (),
    only: Filters = (),
    limit: int | None = None,
) -> Plan:
    """What `run` would do with the same arguments. It needs no model and no key."""
    grid = load_grid(spec, profile, set, only, limit)
    with closing(Store(cache_folder())) as store:
        found = survey(grid, store, Keys())
        missing = found.missing + profile_advice(found, grid, spec, store)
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
    return Plan(grid.spec.name, cells, missing, list(downloads))


def survey(grid: Grid, store: Store, keys: Keys) -> Survey:
    """Load the data, look for each cell in the store, and check the components of those not there."""
    found = Survey()
    loader = _Loader(grid)
    checked: dict[tuple[str, Data], list[Exception]] = {}
    for cell in grid.cells:
        obstacles: list[Exception] = []
        with _collecting(obstacles):
            data = loader.data(cell.dataset, cell.seed)
        if obstacles:
            found.obstacles[cell] = obstacles
            continue
        unkeyed: list[Exception] = []
        with _collecting(unkeyed):
            fitted = fit_key(keys, cell.system.head, data.digests["task"], cell.seed)
            found.jobs[cell] = job = Job(cell, data, digest(fitted, data.digests["queries"]))
            if store.holds("predictions", [job.key]):
                found.stored.add(cell)
                continue
        for part in cell.system.head.walk():
            if (repr(part), data) not in checked:
                checked[repr(part), data] = _check(part, data.task, keys)
            obstacles += checked[repr(part), data]
        if obstacles or unkeyed:
            found.obstacles[cell] = obstacles or unkeyed
    return found


def profile_advice(found: Survey, grid: Grid, spec: SpecSource, store: Store) -> list[str]:
    """Where a model is too big, name the spec's other profiles whose models are not."""
    if not found.too_big:
        return []
    fitting, keys = [], Keys()
    for profile in grid.spec.profiles.keys() - {grid.profile}:
        with _collecting([]):
            other = load_grid(spec, profile, (), (), None)
            on_one_dataset = [cell for cell in other.cells if cell.dataset is other.cells[0].dataset]
            if not survey(replace(other, cells=on_one_dataset), store, keys).too_big:
                fitting.append(f"`--profile {profile}`")
    return [f"This spec fits on this machine with {' or '.join(sorted(fitting))}."] if fitting else []


def _check(component: Component, task: Task, keys: Keys) -> list[Exception]:
    obstacles: list[Exception] = []
    with _collecting(obstacles):
        component.check(task)
        keys.facts(component)
    return obstacles


@contextmanager
def _collecting(errors: list[Exception]) -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise
    except Exception as error:
        log.debug("found while planning", exc_info=True)
        errors.append(error)


class _Loader:
    """Loads each dataset once, and draws each pool once."""

    def __init__(self, grid: Grid) -> None:
        self._spec = grid.spec
        self._splits: dict[str, dict[str, Split] | Exception] = {}
        self._data: dict[tuple[str, int], Data] = {}

    def data(self, dataset: Dataset, seed: int) -> Data:
        key = dataset.label, self._spec.pool.seed_for(seed)
        if key not in self._data:
            splits = self._load(dataset)
            train, dev, test = (splits.get(name, Split(())).examples for name in ("train", "dev", "test"))
            if not test:
                raise UsageError(f"{dataset.label} has no test examples")
            task = Task(self._spec.pool.draw(train, seed), dev, dataset.match)
            self._data[key] = Data(splits, task, test[: self._spec.limit])
        return self._data[key]

    def _load(self, dataset: Dataset) -> dict[str, Split]:
        if dataset.label not in self._splits:
            try:
                self._splits[dataset.label] = dict(dataset.load())
            except Exception as error:
                self._splits[dataset.label] = error
        if isinstance(splits := self._splits[dataset.label], Exception):
            raise splits
        return splits
