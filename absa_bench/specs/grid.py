"""A spec as its cells: each is one dataset, one system and one seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from absa_bench.components import Dataset, Trainable
from absa_bench.errors import UsageError, unknown
from absa_bench.registry import Registry
from absa_bench.specs.building import Builder, limit_cells, validate
from absa_bench.specs.by_dataset import for_dataset, taken_branches
from absa_bench.specs.layers import Overrides, SpecSource, compose
from absa_bench.specs.published import Figures, Published
from absa_bench.specs.schema import Spec
from absa_bench.specs.shards import Shard, dealt
from absa_bench.specs.source import mistake
from absa_bench.specs.systems import System, as_text, expand_systems
from absa_bench.storage.keys import digest

Filters = Mapping[str, Any] | Sequence[str]


@dataclass(frozen=True, eq=False)
class Cell:
    dataset: Dataset
    system: System
    seed: int
    published: Published | None

    @property
    def fits(self) -> tuple[str, int, str]:
        """Equal for cells that share their fitting, as those of one retriever do."""
        head = self.system.head
        inside = [part for part in head.parts().values() if isinstance(part, Trainable)]
        return self.dataset.label, self.seed, repr(inside or head)

    def __str__(self) -> str:
        return f"{self.dataset.label} | {self.system.name} | seed {self.seed}"


@dataclass(frozen=True)
class Grid:
    spec: Spec
    profile: str | None
    cells: list[Cell]
    registry: Registry
    shard: Shard | None = None


def load_grid(
    source: SpecSource,
    profile: str | None,
    overrides: Overrides,
    only: Filters,
    limit: int | None,
    shard: str | None = None,
) -> Grid:
    document = compose(source, profile, overrides)
    if limit is not None:
        document["limit"] = limit
    spec = validate(Spec, document)
    _check_profiles(document.get("profiles", {}))
    # Entries come from the document, where they still know their lines.
    builder = Builder(Registry(), document.get("components", {}))
    datasets = _datasets(document, builder)
    known = {*(dataset.label for dataset in datasets), *builder.registry.offers["dataset"]}
    systems = _systems(document, datasets, known, builder)
    # The spec is saved with the results. Values that nothing has validated, a pasted key say, are left out.
    used = {name: entry for name, entry in spec.components.items() if name in builder.used}
    spec = spec.model_copy(
        update=taken_branches({"components": used, "systems": spec.systems}, datasets, known)
    )
    builder.check_unused()
    figures = Figures(document["published"], known, systems[0]) if spec.published else None
    cells = [
        Cell(dataset, system, seed, figures.of(dataset, system) if figures else None)
        for dataset, own in zip(datasets, systems, strict=True)
        for system in own
        for seed in spec.seeds
    ]
    cells = _select(cells, only)
    if shard is None:
        return Grid(spec, profile, cells, builder.registry)
    whole = digest(spec.model_dump(exclude={"profiles", "published"}), [*map(str, cells)])
    part, positions = dealt(shard, [cell.fits for cell in cells], whole)
    return Grid(spec, profile, [cells[at] for at in positions], builder.registry, part)


def _systems(
    document: dict[str, Any], datasets: list[Dataset], known: set[str], builder: Builder
) -> list[list[System]]:
    """Each dataset's systems."""
    common = {"components": builder.named, "systems": document["systems"]}
    systems: list[list[System]] = []
    previous, count = None, 0
    for dataset in datasets:
        own = for_dataset(common, dataset, known)
        builder.named = own.get("components", {})
        systems.append(systems[-1] if own == previous else expand_systems(own["systems"], builder))
        previous, count = own, count + len(systems[-1]) * len(document.get("seeds", [0]))
        limit_cells(count)
    if not count:
        raise mistake("by_dataset leaves no system for these datasets", *document)
    return systems


def _check_profiles(profiles: dict[str, dict[str, Any]]) -> None:
    valid = Spec.model_fields.keys() - {"profiles"}
    for profile in profiles.values():
        for key in profile:
            if key not in valid:
                raise mistake(unknown("key", key, valid), key)


def _datasets(document: dict[str, Any], builder: Builder) -> list[Dataset]:
    key = next(key for key in document if key == "datasets")
    datasets: dict[str, Dataset] = {}
    for entry in document[key]:
        near = next(iter(entry), key) if isinstance(entry, dict) else key
        if (
            isinstance(entry, str)
            and entry not in {*builder.registry.offers["dataset"], *builder.named}
            and "." in entry
        ):
            entry = {"file": entry}
        if isinstance(entry, dict) and "use" not in entry:
            if not {"test", "file"} & entry.keys() and entry.get("name") in list(
                builder.registry.offers["dataset"]
            ):
                raise mistake(f"to give that dataset options, write `use: {entry['name']}`", near)
            entry = {"use": "files"} | entry
        for point in builder.build("dataset", entry, near):
            dataset: Dataset = point.value
            if dataset.label in datasets:
                raise mistake(
                    f"two datasets are both called '{dataset.label}'; give each a `name`", entry, near
                )
            datasets[dataset.label] = dataset
    return list(datasets.values())


def _select(cells: list[Cell], only: Filters) -> list[Cell]:
    """Keep the cells that have, on every axis named, one of the values named."""

    def values(cell: Cell, axis: str) -> set[str]:
        own = {("dataset", cell.dataset.label), ("seed", str(cell.seed)), *cell.system.coordinates}
        return {value for name, value in own if name == axis}

    kept = cells
    for axis, wanted in _filters(only).items():
        valid = set().union(*(values(cell, axis) for cell in cells))
        if not valid:
            axes = {"dataset", "system", "seed", *(axis for cell in cells for axis in cell.system.axes)}
            raise UsageError(f"--only: {unknown('axis', axis, axes)}")
        chosen = {part for value in wanted for part in ([value] if value in valid else value.split(","))}
        if invalid := chosen - valid:
            raise UsageError(f"--only: {unknown(axis, min(invalid), valid)}")
        kept = [cell for cell in kept if values(cell, axis) & chosen]
    if not kept:
        raise UsageError("--only: no cell has all of those values")
    return kept


def _filters(only: Filters) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = defaultdict(list)
    if isinstance(only, Mapping):
        for axis, values in only.items():
            filters[axis] += map(as_text, values if isinstance(values, list | tuple) else [values])
        return filters
    for condition in [only] if isinstance(only, str) else only:
        axis, equals, value = condition.partition("=")
        if not equals:
            raise UsageError(f"--only takes AXIS=VALUE, such as retriever=bm25, not '{condition}'")
        filters[axis].append(value)
    return filters
