"""What each command prints."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from functools import singledispatch
from shlex import quote
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console, RenderableType
from rich.filesize import decimal
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from absa_bench.applying.exports import Exported
from absa_bench.applying.summary import PredictSummary
from absa_bench.authoring.checking import PluginCheck
from absa_bench.authoring.scaffolding import NewPlugin
from absa_bench.catalogue import ComponentInfo
from absa_bench.datafiles.summary import DataSummary
from absa_bench.examples import POLARITIES
from absa_bench.execution.dry_run import Plan
from absa_bench.execution.outside import Score
from absa_bench.execution.spending import Usage
from absa_bench.reporting.leaderboard import Entry, Leaderboard
from absa_bench.reporting.ranking import build_leaderboard
from absa_bench.reporting.results import Results
from absa_bench.storage.cache import CacheInfo

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def display(result: object, as_json: bool) -> None:
    if as_json:
        print(json.dumps(to_jsonable_python(result), indent=2))
        return
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 160
    for part in _render(result):
        console.print(part, soft_wrap=isinstance(part, Text))


def _text(value: object, style: str = "") -> Text:
    """Names and errors come from users and servers: neither markup nor escape codes take effect."""
    return Text(_CONTROL.sub("?", str(value)), style)


def _table(headings: Iterable[str], rows: Iterable[Iterable[object]], numbers: range = range(0)) -> Table:
    columns = [
        Column(
            heading,
            justify="right" if index in numbers else "left",
            overflow="fold",
            no_wrap=index in numbers,
        )
        for index, heading in enumerate(headings)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*map(_text, row))
    return table


@singledispatch
def _render(result: object) -> Iterable[RenderableType]:
    raise NotImplementedError


@_render.register
def _results(results: Results) -> Iterable[RenderableType]:
    yield from _leaderboard(build_leaderboard([results]))
    yield _text(f"Report: {results.folder / 'report.html'}")


@_render.register
def _leaderboard(board: Leaderboard) -> Iterable[RenderableType]:
    yield _text(board.title, "bold")
    for column in board.columns:
        records = [
            {"system": row.system} | _entry(entry, board.headings)
            for row in board.rows
            if (entry := column.entries.get(row.system))
        ]
        headings = [heading for heading in records[0] if any(record[heading] for record in records)]
        rows = [[record[heading] for heading in headings] for record in records]
        yield _text(f"\n{column.name}: {column.caption}", "bold")
        yield _table(headings, rows, numbers=range(1, len(headings) - ("remarks" in headings)))
    notes = [f"[{number}] {note}" for number, note in enumerate(board.notes, start=1)]
    ranked = any(entry.ranks for column in board.columns for entry in column.entries.values())
    legend = ["A range of ranks is a tie: paired tests (Holm, 5 %) cannot place the system more exactly."]
    yield _text("\n".join(["", *notes, *legend * ranked, *board.quoted, *board.warnings]))


def _entry(entry: Entry, headings: dict[str, str]) -> dict[str, str]:
    scores = {
        title: f"{entry.metrics[name]:.1f}" if name in entry.metrics else ""
        for name, title in headings.items()
    }
    remarks = ", ".join([*entry.tags, *(f"{count} {flag}" for flag, count in entry.flags.items())])
    return scores | {
        "F1": (scores["F1"] or "-") + entry.spread,
        "95 % interval": "{:.1f}–{:.1f}".format(*entry.interval) if entry.interval else "",
        "rank": entry.rank,
        "quoted F1": f"{entry.published.f1:.2f}" if entry.published else "",
        "remarks": f"{remarks} {''.join(f'[{number}]' for number in entry.notes)}".strip(),
    }


@_render.register
def _plan(plan: Plan) -> Iterable[RenderableType]:
    rows = [[cell.dataset, cell.system, cell.seed, cell.examples or "?", cell.status] for cell in plan.cells]
    yield _table(["dataset", "system", "seed", "examples", "status"], rows, numbers=range(2, 4))
    counts = ", ".join(
        f"{count} {status}" for status, count in Counter(cell.status for cell in plan.cells).items()
    )
    yield _text(f"\n{len(rows)} cell{'s' * (len(rows) > 1)}: {counts}")
    lists = {"To send": [*map(_usage, plan.usage)], "To download": plan.downloads, "Missing": plan.missing}
    for heading, lines in lists.items():
        if lines:
            yield _text("\n- ".join([f"{heading}:", *lines]))


def _usage(usage: Usage) -> str:
    cost = (
        "give its `prices` for a cost" if usage.cost is None else f"a cost of up to about {usage.cost:,.4f}"
    )
    uncounted = f"; {usage.uncounted_cells} more cells cannot be counted" if usage.uncounted_cells else ""
    return (
        f"{usage.llm}: up to {usage.requests:,} requests, about {usage.prompt_tokens:,} prompt tokens"
        f" and at most {usage.completion_tokens:,} in replies; {cost}{uncounted}"
    )


@_render.register(list)
def _components(components: list[ComponentInfo]) -> Iterable[RenderableType]:
    for component in components:
        yield _text(f"{component.kind} {component.name}", "bold") + _text(
            f"  (from {component.package})", "dim"
        )
        yield Padding.indent(_text(component.summary), 2)
        options = Table.grid(Column(style="cyan", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        for option in component.options:
            default = "required" if option.required else f"default {json.dumps(option.default)}"
            options.add_row(
                _text(option.name), _text(option.help) + _text(f" [{option.type}; {default}]", "dim")
            )
        yield Padding(options, (0, 0, 1, 4), expand=False)


@_render.register
def _data(summary: DataSummary) -> Iterable[RenderableType]:
    yield _text(": ".join(filter(None, [summary.name, summary.description])) + "\n")
    rows = [
        [name, split.examples, split.labels, *split.polarities.values()]
        for name, split in summary.splits.items()
    ]
    yield _table(["split", "examples", "labels", *POLARITIES], rows, numbers=range(1, 6))
    lines = []
    for name, split in summary.splits.items():
        findings = {
            "examples without labels": split.without_labels,
            "repeated texts": split.duplicates,
            "aspects not in their text": split.aspects_not_in_text,
            "implicit aspects, scored only with a category or an opinion": split.implicit_aspects,
            **{f"left out, {reason}": count for reason, count in split.left_out.items()},
            **{
                f"texts also in {each.also_in}": each.examples
                for each in summary.overlap
                if each.split == name
            },
        }
        lines += [f"\n{name}: {finding}: {count}" for finding, count in findings.items() if count]
        lines += [f"\n{note}" for note in split.notes]
    if more := {field for split in summary.splits.values() for field in split.fields} - {
        "aspect",
        "polarity",
    }:
        lines.append(f"\nThe labels also have: {', '.join(sorted(more))}")
    if lines:
        yield _text("".join(lines))


@_render.register
def _score(score: Score) -> Iterable[RenderableType]:
    interval = "{:.1f}–{:.1f}".format(*score.interval or ())
    row = [score.system, score.examples, *(f"{value:.1f}" for value in score.metrics.values()), interval]
    yield _table(["system", "examples", "P", "R", "F1", "95 % interval"], [row], numbers=range(1, 6))
    lines = [
        f"{title}: {_counted(counts)}"
        for title, counts in {"Mistakes": score.mistakes, "Left out of the gold": score.left_out}.items()
        if counts
    ]
    yield _text(
        "\n".join(
            [
                "",
                *lines,
                *[f"To rank it: absa-bench report {score.folder} OTHER_RUNS..."] * bool(score.folder),
            ]
        )
    )


@_render.register
def _predicted(summary: PredictSummary) -> Iterable[RenderableType]:
    yield _text("\n".join([f"{summary.system}: {summary.reason}", *summary.notes]))
    for title, counts in {"most praised": summary.praised, "most criticised": summary.criticised}.items():
        if counts:
            yield _text("")
            yield _table([title, *POLARITIES], map(astuple, counts), numbers=range(1, 4))
    kinds = {"from an interrupted attempt": summary.resumed, "empty": summary.empty, "failed": summary.failed}
    details = _counted(kinds | summary.flags)
    yield _text(f"\n{summary.rows:,} rows in {summary.output}" + f": {details}" * bool(details))
    if summary.first_error:
        yield _text(f"Failed rows have an `error`. The first is {summary.first_error}")


@_render.register
def _exported(exported: Exported) -> Iterable[RenderableType]:
    yield _text(f"{exported.system} ({exported.reason}) is in {exported.folder}, {decimal(exported.bytes)}")


@_render.register
def _new_plugin(made: NewPlugin) -> Iterable[RenderableType]:
    folder = quote(str(made.folder))
    commands = [
        f"pip install -e {folder}",
        f"absa-bench plugin check {folder}",
        f"absa-bench run {folder}/spec.yaml",
    ]
    yield _text("\n  ".join([f"Edit {made.component}, then:", *commands]))


@_render.register
def _checked(checked: PluginCheck) -> Iterable[RenderableType]:
    counts = Counter(verdict.status for verdict in checked.verdicts)
    yield _text("\n".join([*map(str, checked.verdicts), f"\n{checked.package}: {_counted(counts)}"]))


def _counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


@_render.register
def _cache(info: CacheInfo) -> Iterable[RenderableType]:
    yield _text(f"{info.folder}\n")
    rows = [[kind, usage.entries, decimal(usage.bytes)] for kind, usage in info.kinds.items()]
    yield _table(["kind", "entries", "size"], rows, numbers=range(1, 3))
