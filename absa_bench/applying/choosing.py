"""Which of a run's systems to apply, and what it learnt from. No test score is ever read here."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from absa_bench.applying.exports import Recipe
from absa_bench.components import Dataset, Head
from absa_bench.errors import UsageError, choices, unknown
from absa_bench.execution import steps
from absa_bench.execution.data import Data, Loader
from absa_bench.execution.outcomes import read_outcome
from absa_bench.execution.site import Site
from absa_bench.registry import Registry
from absa_bench.reporting.directory import CellFiles
from absa_bench.reporting.inference import LEVEL
from absa_bench.reporting.ranking import build_leaderboard
from absa_bench.reporting.results import OUTSIDE, CellResult, Results
from absa_bench.reporting.saved import read_runs
from absa_bench.specs.building import build_one, validate
from absa_bench.specs.schema import FOLDS, Pool

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    sources: list[Path]
    """The run's files and its data's."""


def choose(place: Path | Results, system: str | None, dataset: str | None, site: Site) -> Choice:
    run, *others = read_runs([place])
    if others:
        raise UsageError(f"{place} holds several runs; name one of them")
    if (dataset := dataset or next(iter(run.datasets)) * (len(run.datasets) == 1)) not in run.datasets:
        problem = (
            unknown("dataset", dataset, run.datasets)
            if dataset
            else f"add --dataset, and {choices(run.datasets)}"
        )
        raise UsageError(f"the run has {len(run.datasets)} datasets: {problem}")
    site.services.generator.budget.limit_to(run.spec.get("max_cost"))
    systems = _systems(run, dataset, system)
    options, registry = run.datasets[dataset].options, Registry()
    source = build_one(registry, Dataset, options)
    loader = Loader(
        validate(Pool, run.spec["pool"]) if run.spec.get("pool") else None, run.spec.get("folds", FOLDS), None
    )

    def data_of(cell: CellResult) -> tuple[Head, Data]:
        head = build_one(registry, Head, cell.provenance["options"])
        try:
            data = loader.data(source, cell.seed, head.needs_pictures())
        except UsageError as error:
            raise UsageError(
                f"{error}. If the data has moved, run its spec again: stored work is reused"
            ) from None
        if (data.digests["training"], data.digests["pool"]) != (
            cell.conditions.training,
            cell.conditions.pool,
        ):
            raise UsageError(f"the labelled data of {dataset} has changed since this run; run its spec again")
        return head, data

    def dev_f1(cell: CellResult) -> float:
        head, data = data_of(cell)
        if not (dev := data.task.dev):
            raise UsageError(
                "there is no dev split to choose a system on, and test scores must not choose it."
                f" Add --system, and {choices(systems)}"
            )
        call = head, steps.Learner(head, data.material, cell.seed), [each.query for each in dev], None
        ((outcome, _),) = site.gather(steps.predict, [call])
        return data.task.match.score(dev, read_outcome(outcome).predictions).f1

    name, reason = next(iter(systems)), "as named" if system else "the only system that finished"
    if len(systems) > 1:
        crossed = "all" in run.datasets[dataset].examples
        log.info(
            "choosing among %d systems %s",
            len(systems),
            where := "in cross-validation" if crossed else "on dev",
        )
        scores = {
            each: fmean((cell.metrics or {})["f1"] if crossed else dev_f1(cell) for cell in cells)
            for each, cells in systems.items()
        }
        name = max(scores, key=scores.__getitem__)
        reason = f"the best of {len(scores)} {where}, with an F1 of {scores[name]:.1f}"
        reason += _doubts(run, dataset, name) if crossed else ""
    cell = systems[name][0]
    recipe = Recipe(
        name=name,
        reason=reason,
        notes=cell.notes,
        options=cell.provenance["options"],
        seed=cell.seed,
        task=data_of(cell)[1].task,
        max_cost=run.spec.get("max_cost"),
        pixels=options.get("pixels", True),
    )
    own = [run.file, *(run.folder / kind for kind in CellFiles._fields)]
    return Choice(recipe, [*own, *(path for _, path in source if isinstance(path, Path) and path.is_file())])


def _doubts(run: Results, dataset: str, best: str) -> str:
    column = next(each for each in build_leaderboard([run]).columns if each.name == dataset)
    tied = [name for name in column.tested if name != best and column.compare(best, name).p_holm >= LEVEL]
    partial = f" on only the {column.caption.partition(',')[0]}" * column.is_partial
    return partial + f"; it cannot be told apart from {' or '.join(tied)}" * bool(tied)


def _systems(run: Results, dataset: str, wanted: str | None) -> dict[str, list[CellResult]]:
    """The finished cells of the systems in question."""
    cells = [cell for cell in run.cells if cell.dataset == dataset]
    if wanted and wanted not in (names := [cell.system for cell in cells]):
        raise UsageError(unknown("system", wanted, names))
    systems = defaultdict(list)
    for cell in cells:
        if cell.conditions.pool_select == OUTSIDE:
            raise UsageError(f"{cell.system} was only scored here, so it cannot be applied")
        if cell.status == "ok" and wanted in (None, cell.system):
            systems[cell.system].append(cell)
    if not systems:
        raise UsageError(f"{wanted or 'every system'} failed in this run; run its spec again")
    return systems
