"""Find out, before any work, which cells are stored and what stands in the way of the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from absa_bench.components import Component, Head
from absa_bench.errors import DoesNotFitError, StorageError, UsageError, explain
from absa_bench.examples import text_identity
from absa_bench.execution.data import Data, Loader
from absa_bench.execution.material import fit_key
from absa_bench.execution.site import Site
from absa_bench.execution.spending import Budget
from absa_bench.execution.steps import Learner
from absa_bench.scoring import Task
from absa_bench.specs.grid import Cell, Grid, load_grid
from absa_bench.specs.layers import SpecSource
from absa_bench.storage.keys import Keys, digest

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Job:
    """A cell with its data, and the key of its predictions."""

    cell: Cell
    data: Data
    key: str
    folds: tuple[Job, ...] = ()

    @property
    def parts(self) -> tuple[Job, ...]:
        """What is fitted, run and stored."""
        return self.folds or (self,)

    @property
    def learner(self) -> Learner:
        return Learner(self.cell.system.head, self.data.material, self.cell.seed)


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


def survey(grid: Grid, site: Site) -> Survey:
    """Load the data, look for each cell in the store, and check the components of those not there."""
    found, store, keys = Survey(), site.services.store, site.services.keys
    loader = Loader(grid.spec.pool, grid.spec.folds, grid.spec.limit)
    checked: dict[tuple[str, Data], list[Exception]] = {}
    for cell in grid.cells:
        head = cell.system.head
        obstacles: list[Exception] = []
        with _collecting(obstacles):
            data = loader.data(cell.dataset, cell.seed, head.needs_pictures())
        if obstacles:
            found.obstacles[cell] = obstacles
            continue
        unkeyed: list[Exception] = []
        with _collecting(unkeyed):
            found.jobs[cell] = job = _job(cell, data, keys)
            if len(store.holds("predictions", own := {part.key for part in job.parts})) == len(own):
                found.stored.add(cell)
                continue
        smallest = min(data.folds or [data], key=lambda each: len(each.task.pool))
        for part in head.walk():
            if (repr(part), data) not in checked:
                checked[repr(part), data] = _check(
                    part, smallest.material.task(part.extras()), data, site, grid
                )
            obstacles += checked[repr(part), data]
        if obstacles or unkeyed:
            found.obstacles[cell] = obstacles or unkeyed
    return found


def profile_advice(found: Survey, grid: Grid, spec: SpecSource, site: Site) -> list[str]:
    """Where a model is too big, name the spec's other profiles whose models are not."""
    if not found.too_big:
        return []
    fitting = []
    for profile in grid.spec.profiles.keys() - {grid.profile}:
        with _collecting([]):
            other = load_grid(spec, profile, (), (), None)
            on_one_dataset = [cell for cell in other.cells if cell.dataset is other.cells[0].dataset]
            if not survey(replace(other, cells=on_one_dataset), site).too_big:
                fitting.append(f"`--profile {profile}`")
    return [f"This spec fits on this machine with {' or '.join(sorted(fitting))}."] if fitting else []


def _job(cell: Cell, data: Data, keys: Keys) -> Job:
    if folds := tuple(_job(cell, fold, keys) for fold in data.folds if fold.test):
        return Job(cell, data, digest([fold.key for fold in folds]), folds)
    head = cell.system.head
    asked = data.digests["queries"], data.spans_digest if head.classifies else None
    return Job(cell, data, digest(fit_key(keys, head, data.material, cell.seed), asked))


def _check(component: Component, task: Task, data: Data, site: Site, grid: Grid) -> list[Exception]:
    obstacles: list[Exception] = []
    if isinstance(component, Head) and (
        beyond := [each for each in task.match.fields if each not in component.writes]
    ):
        advice = "use the `icl` head, or give the dataset `match: {fields: [aspect, polarity]}`"
        obstacles.append(UsageError(f"{component.label} gives labels no {' or '.join(beyond)}; {advice}"))
    with _collecting(obstacles):
        Budget(grid.spec.max_cost).check(component)
    with _collecting(obstacles):
        site.check(component, task)
        site.services.keys.facts(component)
        seen = {(text_identity(each.text), each.image) for each in component.outside_data()}
        if leaked := [
            each.id for each in data.test if seen and (text_identity(each.text), each.image) in seen
        ]:
            raise UsageError(
                f"{component.label} would learn from {len(leaked)} test examples, such as {leaked[0]};"
                " remove them from its file"
            )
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
    except SystemExit as error:
        errors.append(UsageError(f"a component tried to end the process ({error!r})"))
