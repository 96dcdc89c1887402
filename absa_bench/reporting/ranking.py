"""Build the leaderboard: summarise each system's cells, test every pair, and rank."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import reduce
from math import sqrt
from statistics import fmean, stdev, variance

from absa_bench.reporting.analysis import kinds_under
from absa_bench.reporting.inference import LEVEL, Estimate, estimates, holm, p_values
from absa_bench.reporting.leaderboard import Column, Entry, Leaderboard, Row
from absa_bench.reporting.merging import Contest, averaged_together, contests
from absa_bench.reporting.results import OUTSIDE, CellResult, Counts, Results
from absa_bench.reporting.saved import SavedCell
from absa_bench.scoring import Metrics

_TAGS = {
    "stand-in": re.compile(r"\bstands?[- ]in\b", re.I),
    "reduced": re.compile(r"\breduced\b|\bsmoke\b", re.I),
}
_ALL_LABELS, _UNLABELLED = "all labels", "unlabelled text"


def build_leaderboard(runs: Sequence[Results]) -> Leaderboard:
    notes: dict[str, int] = {}
    subtasks = any("classification" in cell.subtasks for run in runs for cell in run.cells)
    found = contests(runs)
    measured = [_column(contest, notes, subtasks) for contest in found]
    columns = [column for column, _ in measured]
    rows = _rows(columns)
    for group in averaged_together(found):
        columns += _mean_column([measured[found.index(contest)] for contest in group], group == found)
    descriptions = {run.description for run in runs}
    titles = (run.name + (f", profile {run.profile}" if run.profile else "") for run in runs)
    return Leaderboard(
        title=" + ".join(dict.fromkeys(titles)),
        description=descriptions.pop() if len(descriptions) == 1 else None,
        rows=rows,
        columns=columns,
        notes=list(notes),
        quoted=_sources(runs),
        warnings=[*_missing_shards(runs), *_warnings(runs)],
        runs=list(runs),
    )


def _column(contest: Contest, notes: dict[str, int], subtasks: bool) -> tuple[Column, dict[str, Estimate]]:
    entries = {system: _entry(cells, contest.sample, notes) for system, cells in contest.systems.items()}
    draws = {
        system: _by_draw(entry.cells)
        for system, entry in entries.items()
        if all(cell.result.status == "ok" for cell in entry.cells)
    }
    for system, own in draws.items():
        _summarise(entries[system], own, subtasks)
    counts = [[[_counts(cell) for cell in seeds] for seeds in own] for own in draws.values()]
    estimated = dict(zip(draws, estimates(counts), strict=True)) if draws else {}
    partial = contest.sample.result.examples < contest.examples_in_full
    seeds = max((len(entry.cells) for entry in entries.values() if entry.spreads), default=0)
    caption = ", ".join(
        [
            *contest.facets[: 2 + contest.sample.result.conditions.match.has_implicit],
            *[f"mean ± s.d. of {seeds} seeds"] * bool(seeds),
        ]
    )
    column = Column(contest.name, caption, entries, is_partial=partial)
    return _ranked(column, estimated), estimated


def _entry(cells: list[SavedCell], host: SavedCell, notes: dict[str, int]) -> Entry:
    results = [cell.result for cell in cells]
    caveats = dict.fromkeys(note for result in results for note in result.notes)
    failures = [f"failed: {result.error}" for result in results if result.status == "failed"]
    tags = [tag for tag, words in _TAGS.items() if any(map(words.search, caveats))]
    tags += [OUTSIDE] * (results[0].conditions.pool_select == OUTSIDE)
    sizes = host.run.datasets[host.result.dataset].examples
    whole_pool = host.result.conditions.pool_size == sizes.get("train", sizes.get("all"))
    tags += [extra for extra in results[0].learns_from if not (extra == _ALL_LABELS and whole_pool)]
    ran = {result.seed for result in results}
    if len(planned := ran.union(*(cell.run.spec.get("seeds", ()) for cell in cells))) > len(ran):
        tags.append(f"{len(ran)} of {len(planned)} seeds")
    if failures:
        tags.append(f"failed in {len(failures)} of {len(cells)} seeds" if len(cells) > 1 else "failed")
    numbers = {notes.setdefault(note, len(notes) + 1) for note in (*caveats, *failures)}
    return Entry(
        cells, next(filter(None, (result.published for result in results)), None), sorted(numbers), tags
    )


def _by_draw(cells: Iterable[SavedCell]) -> list[list[CellResult]]:
    draws = defaultdict(list)
    for cell in cells:
        draws[cell.result.conditions.pool].append(cell.result)
    return [draws[pool] for pool in sorted(draws)]


def _counts(cell: CellResult) -> Counts:
    assert cell.counts
    return cell.counts


def _metrics(cell: CellResult, subtasks: bool = False) -> dict[str, float]:
    metrics = asdict(Metrics.from_counts(*(sum(own) for _, own in _counts(cell))))
    for name, subtask, score in (("mate", "extraction", "f1"), ("masc", "classification", "accuracy")):
        if subtasks and score in cell.subtasks.get(subtask, ()):
            metrics[name] = cell.subtasks[subtask][score]
    return metrics


def _summarise(entry: Entry, draws: list[list[CellResult]], subtasks: bool) -> None:
    def averaged(values: Callable[[CellResult], Mapping[str, float]]) -> dict[str, float]:
        return _means([_means([values(cell) for cell in seeds]) for seeds in draws])

    def if_all_known(value: Callable[[CellResult], float | None]) -> float | None:
        return _mean_of_all([_mean_of_all([value(cell) for cell in seeds]) for seeds in draws])

    gold = max(1, sum(_counts(draws[0][0]).gold))
    entry.metrics = averaged(lambda cell: _metrics(cell, subtasks))
    entry.mistakes = averaged(
        lambda cell: {
            kind: 100 * cell.mistakes.get(kind, 0) / gold for kind in kinds_under(cell.conditions.match)
        }
    )
    entry.picks = averaged(lambda cell: cell.picks)
    entry.seconds = if_all_known(lambda cell: sum(cell.seconds.values()) if cell.seconds else None)
    entry.cost = if_all_known(lambda cell: cell.cost)
    entry.flags = dict(
        sum((Counter(cell.result.flags) for cell in entry.cells), Counter[str]()).most_common()
    )
    scores = [[_metrics(cell)["f1"] for cell in seeds] for seeds in draws]
    if within := [variance(seeds) for seeds in scores if len(seeds) > 1]:
        entry.spreads["seeds"] = sqrt(fmean(within))
    if len(scores) > 1:
        entry.spreads["pool draws"] = stdev(map(fmean, scores))


def _mean_column(measured: list[tuple[Column, dict[str, Estimate]]], of_all: bool) -> list[Column]:
    """For the systems that have a score everywhere, if any has."""
    entries, estimated = {}, {}
    for system in _shared([list(own) for _, own in measured]):
        parts = [column.entries[system] for column, _ in measured]
        figures = [part.published for part in parts if part.published]
        scores = _means([figure.model_dump(include={"precision", "recall", "f1"}) for figure in figures])
        estimated[system] = Estimate.mean([own[system] for _, own in measured])
        entries[system] = Entry(
            cells=[cell for part in parts for cell in part.cells],
            published=figures[0].model_copy(update=scores) if len(figures) == len(parts) else None,
            notes=sorted({number for part in parts for number in part.notes}),
            tags=list(dict.fromkeys(tag for part in parts for tag in part.tags)),
            metrics=_means([part.metrics for part in parts]),
            mistakes=_means([part.mistakes for part in parts]),
            picks=_means([part.picks for part in parts]),
            seconds=_mean_of_all([part.seconds for part in parts]),
            cost=_mean_of_all([part.cost for part in parts]),
        )
    partial = any(column.is_partial for column, _ in measured)
    name = f"mean of {len(measured) if of_all else ' and '.join(column.name for column, _ in measured)}"
    column = Column(name, "each dataset counts equally", entries, partial, is_mean=True)
    return [_ranked(column, estimated)] if entries else []


def _mean_of_all(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known == values else None


def _ranked(column: Column, estimated: Mapping[str, Estimate]) -> Column:
    """Systems that had all the training labels are ranked apart from those that had the pool's."""
    if not estimated:
        return column
    p = p_values(list(estimated.values()))
    column.tested, column.p, column.p_holm = list(estimated), p.tolist(), holm(p).tolist()
    leagues: dict[bool, dict[int, Entry]] = defaultdict(dict)
    for index, (system, estimate) in enumerate(estimated.items()):
        entry, (low, high) = column.entries[system], estimate.interval
        entry.interval = 100 * low, 100 * high
        leagues[_ALL_LABELS in entry.tags][index] = entry
    for league in (league for league in leagues.values() if len(league) > 1):
        scores = {index: entry.metrics["f1"] for index, entry in league.items()}
        best = max(scores, key=scores.__getitem__)
        shown = sorted({round(score, 1) for score in scores.values()}, reverse=True)
        for index, entry in league.items():
            apart = [score for other, score in scores.items() if column.p_holm[index][other] < LEVEL]
            above = sum(score > scores[index] for score in apart)
            entry.ranks = 1 + above, len(league) - (len(apart) - above)
            entry.place = 1 + shown.index(round(scores[index], 1))
            entry.tied_with_best = column.p_holm[index][best] >= LEVEL
    column.caption += _best_without_unlabelled_text(
        {column.tested[at]: own for at, own in leagues[False].items()}
    )
    return column


def _best_without_unlabelled_text(entries: Mapping[str, Entry]) -> str:
    """For the caption, where the best of these systems had some."""
    ranked = sorted(entries, key=lambda system: -entries[system].metrics["f1"])
    without = [system for system in ranked if _UNLABELLED not in entries[system].tags]
    if not without or without[0] == ranked[0]:
        return ""
    return f", best without {_UNLABELLED}: {without[0]} ({entries[without[0]].metrics['f1']:.1f})"


def _rows(columns: list[Column]) -> list[Row]:
    entries = defaultdict(list)
    for column in columns:
        for system, entry in column.entries.items():
            entries[system].append(entry)
    sections = defaultdict(list)
    for system, own in entries.items():
        tags = _shared([entry.tags for entry in own])
        label, section = system, "all training labels, ranked apart" * (_ALL_LABELS in tags)
        retriever = own[0].cells[0].result.axes.get("retriever")
        if not section and system.startswith(f"{retriever}, "):
            label, section = str(retriever), system.removeprefix(f"{retriever}, ")
        sections[section].append(Row(system, label, section, _shared([entry.notes for entry in own]), tags))
    return [row for rows in sections.values() for row in rows]


def _sources(runs: Sequence[Results]) -> list[str]:
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for figure in (cell.published for run in runs for cell in run.cells if cell.published):
        models[figure.source] |= dict.fromkeys(filter(None, [figure.model]))
    return [
        f"Quoted F1 is not measured here: it is from {source}"
        + (f", with its own settings and {', '.join(used)}." if used else ".")
        for source, used in models.items()
    ]


def _missing_shards(runs: Sequence[Results]) -> Iterator[str]:
    present = defaultdict(set)
    for run in runs:
        if run.shard:
            present[run.name, run.shard.grid, run.shard.count].add(run.shard.index)
    for (name, _, count), indices in present.items():
        if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in indices]:
            yield f"Incomplete: {name} lacks the shard{'s' * (len(missing) > 1)} {', '.join(missing)}."


def _warnings(runs: Sequence[Results]) -> list[str]:
    lines = (
        f"{name}: {each.also_in} also has {each.examples} of the test texts."
        for run in runs
        for name, details in run.datasets.items()
        for each in details.overlap
        if each.split == "test"
    )
    found = list(dict.fromkeys(lines))
    return [*found, *["No text is ever its own demonstration."] * bool(found)]


def _means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(row[name] for row in rows) for name in _shared([list(row) for row in rows] or [[]])}


def _shared[T](lists: Sequence[list[T]]) -> list[T]:
    return reduce(lambda kept, other: [item for item in kept if item in other], lists)
