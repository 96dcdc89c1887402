"""Sort the cells of any number of runs into those that may be compared, and those that repeat one system."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from absa_bench.reporting.results import OUTSIDE, CellResult, Conditions, Results
from absa_bench.reporting.saved import RESULTS, SavedCell
from absa_bench.scoring import Match
from absa_bench.storage.keys import digest


@dataclass(eq=False)
class Contest:
    """Systems that had the same data and were scored alike, each with its cells."""

    name: str = ""
    systems: dict[str, list[SavedCell]] = field(default_factory=dict)

    @property
    def sample(self) -> SavedCell:
        return next(iter(self.systems.values()))[0]

    @property
    def examples_in_full(self) -> int:
        sizes = self.sample.run.datasets[self.sample.result.dataset].examples
        return sizes.get("test") or sizes.get("all", 0)

    @property
    def facets(self) -> tuple[str, str, str]:
        """Its test examples, its pool and its scoring rule, in words."""
        cell, whole = self.sample.result, self.examples_in_full
        conditions, match = cell.conditions, cell.conditions.match
        size = f"{whole}" if cell.examples == whole else f"first {cell.examples} of {whole}"
        draws = len(_pools(next(iter(self.systems.values()))))
        pools = f"{draws} random pools" if draws > 1 else "random pool"
        learning = {
            "first": f"pool of {conditions.pool_size}",
            "random": f"{pools} of {conditions.pool_size}",
            OUTSIDE: "predicted elsewhere",
        }.get(
            conditions.pool_select,
            f"{conditions.pool_select} cross-validation" + f", {draws} times" * (draws > 1),
        )
        if conditions.pool_select.endswith("fold") and conditions.pool_size < whole:
            learning += f", pool of {conditions.pool_size}"
        rule = [f"matched by {match.by}", *["case"] * match.case_sensitive, *["count"] * match.multiset]
        fields = f" on {', '.join(match.fields)}" * (match.fields != Match().fields)
        return f"{size} test examples", learning, " and ".join(rule) + fields


def contests(runs: Sequence[Results]) -> list[Contest]:
    cells = [SavedCell(cell, run) for run in runs for cell in run.cells]
    pictures: dict[object, set[str | None]] = defaultdict(set)
    for cell in cells:
        pictures[_setting(cell.result)] |= {cell.result.conditions.pictures} - {None}
    namesakes: dict[tuple[object, str], dict[int, list[SavedCell]]] = defaultdict(lambda: defaultdict(list))
    origins = _origins(runs)
    names = _names(cells, origins)
    for cell in cells:
        # Text-only systems stand beside those with images, unless the runs have rival sets of images.
        setting = _setting(cell.result)
        images = cell.result.conditions.pictures if len(pictures[setting]) > 1 else None
        namesakes[(setting, images), names[cell]][id(cell.run)].append(cell)
    found: dict[object, Contest] = defaultdict(Contest)
    for (setting_and_images, name), by_run in namesakes.items():
        versions = _versions(by_run.values())
        for own in versions:
            label = f"{own[0].result.system} [{origins[id(own[0].run)]}]" if len(versions) > 1 else name
            found[setting_and_images, _pools(own)].systems[label] = own
    return _named(_with_outsiders(list(found.values())))


def averaged_together(found: list[Contest]) -> list[list[Contest]]:
    """All the contests if no two share their data, and otherwise those with a like limit and pool."""

    def independent(group: list[Contest]) -> bool:
        cells = [contest.sample.result for contest in group]
        return (
            1
            < len(cells)
            == len({each.dataset for each in cells})
            == len({each.conditions.test for each in cells})
        )

    alike = defaultdict(list)
    for contest in found:
        alike[contest.sample.result.examples < contest.examples_in_full, contest.facets[1]].append(contest)
    return [found] if independent(found) else [*filter(independent, alike.values())]


def _names(cells: list[SavedCell], origins: dict[int, str]) -> dict[SavedCell, str]:
    """Where runs give one name to different options, on whichever datasets, each gets its run's name."""
    varying = {
        id(run): set(_by_dataset(run.spec)) for run in {id(cell.run): cell.run for cell in cells}.values()
    }

    def same(one: SavedCell, other: SavedCell) -> bool:
        free = {"name", "note"}
        if one.result.dataset != other.result.dataset:
            free |= varying[id(one.run)] | varying[id(other.run)]
        first, second = (cell.result.provenance for cell in (one, other))
        return (
            one.run is other.run
            or first.get("identity") == second.get("identity")
            or _without(free, first.get("options")) == _without(free, second.get("options"))
        )

    bearers: dict[str, list[list[SavedCell]]] = defaultdict(list)
    for cell in cells:
        groups = bearers[cell.result.system]
        if (group := next((each for each in groups if any(same(cell, own) for own in each)), None)) is None:
            groups.append(group := [])
        group.append(cell)
    return {
        cell: f"{name} [{origins[id(group[0].run)]}]" if len(groups) > 1 else name
        for name, groups in bearers.items()
        for group in groups
        for cell in group
    }


def _by_dataset(node: object) -> Iterator[str]:
    """The options that a spec sets for each dataset apart."""
    for key, value in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield from [str(key)] if isinstance(value, dict) and "by_dataset" in value else ()
        yield from _by_dataset(value)


def _without(keys: set[str], node: object) -> object:
    if not isinstance(node, dict):
        return node
    return {key: _without(keys, value) for key, value in node.items() if key not in keys}


def _with_outsiders(found: list[Contest]) -> list[Contest]:
    """Predictions made elsewhere join each contest that has their test examples and their rule."""
    hosts = [each for each in found if each.sample.result.conditions.pool_select != OUTSIDE]
    for guest in [each for each in found if each not in hosts]:
        own = guest.sample.result.conditions
        fitting = [
            each
            for each in hosts
            if (own.test, own.match) == attrgetter("test", "match")(each.sample.result.conditions)
        ]
        for host in fitting:
            host.systems |= {
                f"{name} [outside]" if name in host.systems else name: cells
                for name, cells in guest.systems.items()
            }
        hosts += [guest] * (not fitting)
    return hosts


def _setting(cell: CellResult) -> tuple[str, Conditions]:
    return cell.dataset, cell.conditions.model_copy(update={"pool": "", "pictures": None})


def _pools(cells: Iterable[SavedCell]) -> frozenset[str]:
    return frozenset(cell.result.conditions.pool for cell in cells)


def _versions(by_run: Iterable[list[SavedCell]]) -> list[list[SavedCell]]:
    """A run joins another if it repeats its counts, or adds seeds with the same options, code and models."""
    versions: list[dict[tuple[str, int], SavedCell]] = []
    for cells in by_run:
        own = {(cell.result.conditions.pool, cell.result.seed): cell for cell in cells}
        known = next((version for version in versions if _agree(version, own)), None)
        if known is None:
            versions.append(own)
        else:
            known |= {at: _fuller(known.get(at), cell) for at, cell in own.items()}
    return [sorted(version.values(), key=lambda cell: cell.result.seed) for version in versions]


def _agree(one: dict[tuple[str, int], SavedCell], other: dict[tuple[str, int], SavedCell]) -> bool:
    pairs = [(one[at].result.counts, other[at].result.counts) for at in one.keys() & other.keys()]
    equal = [first == second for first, second in pairs if first and second]
    cells = [cell.result for cell in (*one.values(), *other.values())]
    identities = {cell.provenance.get("identity") for cell in cells}
    models = {
        frozenset(model for cell in own.values() for model in cell.result.provenance.get("models", ()))
        for own in (one, other)
    } - {frozenset()}
    repeat = len(equal) == len(one) == len(other)
    return all(equal) and (repeat or (len(identities) == 1 and len(models) <= 1))


def _fuller(earlier: SavedCell | None, later: SavedCell) -> SavedCell:
    """Of a cell that is in two runs, the finished one, with the caveats and quoted figures of both."""
    if earlier is None or not earlier.result.counts:
        return later
    both = {
        "notes": list(dict.fromkeys(earlier.result.notes + later.result.notes)),
        "published": earlier.result.published or later.result.published,
    }
    return SavedCell(earlier.result.model_copy(update=both), earlier.run)


def _origins(runs: Sequence[Results]) -> dict[int, str]:
    """A short name for each run, which no other has."""
    names = [run.folder.resolve().name if run.file.name == RESULTS else run.file.stem for run in runs]
    uses = Counter(names)
    return {
        id(run): name if uses[name] == 1 else f"{name} {number}"
        for number, (run, name) in enumerate(zip(runs, names, strict=True), start=1)
    }


def _named(found: list[Contest]) -> list[Contest]:
    """Contests on one dataset are named by how they differ."""
    by_dataset = defaultdict(list)
    for contest in found:
        by_dataset[contest.sample.result.dataset].append(contest)
    for dataset, rivals in by_dataset.items():
        facets = [contest.facets for contest in rivals]
        varying = [len(set(values)) > 1 for values in zip(*facets, strict=True)]
        for contest, own in zip(rivals, facets, strict=True):
            words = [facet for facet, varies in zip(own, varying, strict=True) if varies]
            if facets.count(own) > 1:
                cells = next(iter(contest.systems.values()))
                words.append(f"data {digest([cell.result.conditions for cell in cells])[:6]}")
            contest.name = f"{dataset} ({', '.join(words)})" if words else dataset
    return [contest for rivals in by_dataset.values() for contest in rivals]
