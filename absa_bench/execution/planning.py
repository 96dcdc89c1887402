"""Find out, before any work, which cells are stored and what stands in the way of the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from absa_bench.components import Component, Dataset
from absa_bench.datafiles.jsonl import example_row
from absa_bench.errors import DoesNotFitError, StorageError, UsageError, explain
from absa_bench.examples import Example, Query, Span, Split, locate, sentences, text_identity
from absa_bench.execution.context import Material, fit_key
from absa_bench.execution.spending import Budget
from absa_bench.scoring import Task
from absa_bench.specs.grid import Cell, Grid, load_grid
from absa_bench.specs.layers import SpecSource
from absa_bench.storage.keys import Keys, digest
from absa_bench.storage.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Data:
    """A dataset as a cell sees it: its pool drawn and its test split cut."""

    splits: dict[str, Split]
    material: Material
    test: tuple[Example, ...]

    @property
    def task(self) -> Task:
        return self.material.whole

    @cached_property
    def queries(self) -> tuple[Query, ...]:
        return tuple(example.query for example in self.test)

    @cached_property
    def aspects(self) -> list[list[tuple[Span, str]]]:
        """Each test example's aspects that are in its text, with their polarities."""
        return [
            [
                (Span(label.start, label.end), label.polarity)
                for label in locate(example.text, example.labels)
                if label.start is not None and label.end is not None
            ]
            for example in self.test
        ]

    @property
    def spans(self) -> list[list[Span]]:
        return [[span for span, _ in own] for own in self.aspects]

    @cached_property
    def digests(self) -> dict[str, str]:
        """Those of the labelled parts leave out the pictures, so that text-only cells have the same."""
        parts = {"pool": self.task.pool, "training": self.task.train + self.task.dev, "test": self.test}
        pictures = [example.picture for example in (*parts["training"], *self.test)]
        return {
            **{name: digest([*map(example_row, part)]) for name, part in parts.items()},
            **({"pictures": digest(pictures)} if any(pictures) else {}),
            "queries": digest(self.queries),
        }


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


def survey(grid: Grid, store: Store, keys: Keys) -> Survey:
    """Load the data, look for each cell in the store, and check the components of those not there."""
    found = Survey()
    loader = _Loader(grid)
    checked: dict[tuple[str, Data], list[Exception]] = {}
    for cell in grid.cells:
        head = cell.system.head
        obstacles: list[Exception] = []
        with _collecting(obstacles):
            data = loader.data(cell.dataset, cell.seed, any(part.sees_images for part in head.walk()))
        if obstacles:
            found.obstacles[cell] = obstacles
            continue
        unkeyed: list[Exception] = []
        with _collecting(unkeyed):
            fitted = fit_key(keys, head, data.material, cell.seed)
            asked = data.digests["queries"], data.spans if head.classifies else None
            found.jobs[cell] = job = Job(cell, data, digest(fitted, asked))
            if store.holds("predictions", [job.key]):
                found.stored.add(cell)
                continue
        for part in head.walk():
            if (repr(part), data) not in checked:
                checked[repr(part), data] = _check(part, data.material.task(part.extras()), keys, grid)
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


def _check(component: Component, task: Task, keys: Keys, grid: Grid) -> list[Exception]:
    obstacles: list[Exception] = []
    with _collecting(obstacles):
        Budget(grid.spec.max_cost).check(component)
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


def _without_test_text(examples: tuple[Example, ...], test: tuple[Example, ...]) -> tuple[str, ...]:
    """The texts that are not a test text, and have none among their sentences."""
    held_out = {text_identity(example.text) for example in test}
    return tuple(
        example.text
        for example in examples
        if held_out.isdisjoint(map(text_identity, {example.text, *sentences(example.text)}))
    )


class _Loader:
    """Loads each dataset once, and draws each pool once."""

    def __init__(self, grid: Grid) -> None:
        self._spec = grid.spec
        self._splits: dict[tuple[str, bool], dict[str, Split] | Exception] = {}
        self._data: dict[tuple[str, int, bool], Data] = {}

    def data(self, dataset: Dataset, seed: int, pictures: bool) -> Data:
        key = dataset.label, self._spec.pool.seed_for(seed), pictures
        if key not in self._data:
            splits = self._load(dataset, pictures)
            train, dev, test, more = (
                splits.get(name, Split(())).examples for name in ("train", "dev", "test", "unlabelled")
            )
            if not test:
                raise UsageError(f"{dataset.label} has no test examples")
            texts = _without_test_text(train + more, test)
            task = Task(self._spec.pool.draw(train, seed), dev, dataset.match, train, texts)
            self._data[key] = Data(splits, Material(task), test[: self._spec.limit])
        return self._data[key]

    def _load(self, dataset: Dataset, pictures: bool) -> dict[str, Split]:
        if (key := (dataset.label, pictures)) not in self._splits:
            try:
                loaded = dataset.with_pictures(self._load(dataset, False)) if pictures else dataset.load()
                self._splits[key] = dict(loaded)
            except Exception as error:
                self._splits[key] = error
        if isinstance(splits := self._splits[key], Exception):
            raise splits
        return splits
