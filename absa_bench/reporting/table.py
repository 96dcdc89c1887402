"""Results as the table that the terminal and the page both show."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import mean, stdev

from absa_bench.reporting.results import CellResult, Results
from absa_bench.specs.published import Published

METRICS = {"precision": "P", "recall": "R", "f1": "F1"}
_SUBTASKS = {"MATE F1": ("extraction", "f1"), "MASC acc.": ("classification", "accuracy")}
_QUOTED = "quoted F1"


@dataclass(frozen=True)
class Entry:
    """One system on one dataset, over its seeds. If any seed failed it has no scores."""

    scores: dict[str, str]
    remarks: str
    footnotes: list[int]
    more: dict[str, str]
    """By heading, what it has for the table's further columns."""


@dataclass(frozen=True)
class Table:
    title: str
    systems: list[str]
    datasets: dict[str, str]
    """Each dataset's caption."""
    entries: dict[tuple[str, str], Entry]
    """By dataset and system."""
    more: list[str]
    """The headings of the further columns."""
    footnotes: list[str]
    quoted: list[str]
    """Where the published figures are from."""
    warnings: list[str]


def tabulate(results: Results) -> Table:
    groups = defaultdict(list)
    for cell in results.cells:
        groups[cell.dataset, cell.system].append(cell)
    footnotes: dict[str, int] = {}
    # Subtasks are shown where some system is scored on both.
    subtasks = _SUBTASKS if any("classification" in cell.subtasks for cell in results.cells) else {}
    quoted = _sources([cell.published for cell in results.cells if cell.published])
    return Table(
        title=results.name + (f", profile {results.profile}" if results.profile else ""),
        systems=list(dict.fromkeys(system for _, system in groups)),
        datasets={dataset: _caption(results, cells) for (dataset, _), cells in groups.items()},
        entries={key: _entry(cells, footnotes) for key, cells in groups.items()},
        more=[*subtasks, *([_QUOTED] if quoted else [])],
        footnotes=list(footnotes),
        quoted=quoted,
        warnings=[
            f"{name}: {each['examples']} {each['split']} texts are also in {each['also_in']}."
            " No text is ever its own demonstration."
            for name, details in results.datasets.items()
            for each in details["overlap"]
            if each["split"] == "test"
        ],
    )


def _caption(results: Results, cells: list[CellResult]) -> str:
    cell = cells[0]
    whole = results.datasets[cell.dataset]["examples"]["test"]
    size = f"{whole}" if cell.examples == whole else f"first {cell.examples} of {whole}"
    seeds = f", mean ± s.d. of {len(cells)} seeds" if len(cells) > 1 else ""
    return f"{size} test examples, pool of {cell.provenance['pool']['examples']}{seeds}"


def _entry(cells: list[CellResult], footnotes: dict[str, int]) -> Entry:
    errors = [f"failed: {cell.error}" for cell in cells if cell.error]
    notes = dict.fromkeys([*(note for cell in cells for note in cell.notes), *errors])
    numbers = sorted(footnotes.setdefault(note, len(footnotes) + 1) for note in notes)
    more = {_QUOTED: f"{figure.f1:.2f}"} if (figure := cells[0].published) else {}
    if errors:
        seeds = f" in {len(errors)} of {len(cells)} seeds" if len(cells) > 1 else ""
        return Entry({}, f"failed{seeds}", numbers, more)
    flags = sum((Counter(cell.flags) for cell in cells), Counter[str]())
    scores = {name: _spread([cell.metrics[name] for cell in cells if cell.metrics]) for name in METRICS}
    for heading, (subtask, name) in _SUBTASKS.items():
        if subtask in cells[0].subtasks:
            more[heading] = _spread([cell.subtasks[subtask][name] for cell in cells])
    remarks = ", ".join(f"{count} {flag}" for flag, count in flags.most_common())
    return Entry(scores, remarks, numbers, more)


def _sources(figures: list[Published]) -> list[str]:
    lines = []
    for source in dict.fromkeys(figure.source for figure in figures):
        models = dict.fromkeys(each.model for each in figures if each.source == source and each.model)
        used = f", with its own settings and {', '.join(models)}" if models else ""
        lines.append(f"Quoted F1 is not measured here: it is from {source}{used}.")
    return lines


def _spread(values: list[float]) -> str:
    return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")
