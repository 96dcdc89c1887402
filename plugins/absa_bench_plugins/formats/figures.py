"""Figures for a paper, with a panel for each column of the leaderboard."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, get_args

from absa_bench import Column, Format, Leaderboard, Row, UsageError
from absa_bench_plugins.formats.charts import COLOURS, TITLES, Axis, colours, series

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Name = Literal["scores", "shots", "time", "cost", "mistakes"]

_MARKERS = "osD^vPX"
_PANELS_ACROSS = 5
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Many venues refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "absa-bench",
}


class Svg(Format):
    """One figure."""

    figure: Name = "scores"
    """F1 with its interval; F1 against shots, time or cost; or mistakes by kind."""

    def render(self, board: Leaderboard) -> str:
        file = io.StringIO()
        with _styled():
            _draw(board, self.figure).savefig(file, format="svg", metadata={"Date": None})
        return file.getvalue()


class Pdf(Format):
    """One figure, or a page for each that the runs have data for."""

    figure: Name | None = None
    """F1 with its interval; F1 against shots, time or cost; or mistakes by kind."""

    def render(self, board: Leaderboard) -> bytes:
        from matplotlib.backends.backend_pdf import PdfPages

        names = [self.figure] if self.figure else [name for name in get_args(Name) if _columns(board, name)]
        file = io.BytesIO()
        with _styled(), PdfPages(file, metadata={"CreationDate": None}) as pages:
            for name in names or ["scores"]:
                pages.savefig(_draw(board, name))
        return file.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import rc_context

    with rc_context(_STYLE):
        yield


def _columns(board: Leaderboard, name: Name) -> list[Column]:
    if name == "scores" or name == "mistakes":
        return [column for column in board.columns if column.tested]
    return [column for column in board.columns if series(board, column, name)]


def _draw(board: Leaderboard, name: Name) -> Figure:
    from matplotlib.figure import Figure

    if not (columns := _columns(board, name)):
        needs = {"shots": "a system run with several `shots`", "cost": "an LLM with `prices`"}
        raise UsageError(f"the figure '{name}' needs {needs.get(name, 'a finished cell')}")
    by_system, systems = name not in TITLES, [_row_name(board, row) for row in board.rows]
    across, down = min(len(columns), _PANELS_ACROSS), -(-len(columns) // _PANELS_ACROSS)
    width = 2.4 * across + 1.2 + 0.055 * max(map(len, systems)) * by_system
    footer = textwrap.wrap(_caveats(board, name), int(width * 19))
    height = down * (0.9 + 0.19 * len(board.rows) if by_system else 2.6) + 0.5 + 0.11 * len(footer)
    figure = Figure((width, height), layout="constrained")
    parts = figure.add_gridspec(2, height_ratios=[height - 0.11 * len(footer), 0.11 * len(footer)])
    plots, notes = figure.add_subfigure(parts[0]), figure.add_subfigure(parts[1])
    notes.text(0.01, 1, "\n".join(footer), va="top", fontsize=6, color="#555")
    panels = list(plots.subplots(down, across, sharey=True, squeeze=False).flat)
    for unused in panels[len(columns) :]:
        unused.remove()
    legend: dict[str, Any] = {}
    for axes, column in zip(panels, columns, strict=False):
        axes.set_title(_plain(column.name) + " (partial)" * column.is_partial)
        if name == "scores" or name == "mistakes":
            legend |= (_scores if name == "scores" else _mistakes)(axes, board, column)
            axes.set_yticks(range(len(systems)), systems)
            for y, (above, row) in enumerate(pairwise(board.rows)):
                if above.section != row.section:
                    axes.axhline(y + 0.5, color="#bbb", linewidth=0.6)
            axes.set_ylim(len(board.rows) - 0.4, -0.6)
        else:
            legend |= _against(axes, board, column, name)
            panels[0].set_ylabel("F1, with 95 % interval")
    fitting = max(1, int(width / (0.6 + 0.06 * max(map(len, legend)))))
    plots.legend(
        legend.values(), map(_plain, legend), loc="outside lower center", ncols=fitting, frameon=False
    )
    return figure


def _scores(axes: Axes, board: Leaderboard, column: Column) -> dict[str, Any]:
    legend: dict[str, Any] = {}
    for y, row in enumerate(board.rows):
        entry = column.entries.get(row.system)
        if not (entry and entry.interval):
            axes.annotate(
                "failed" if entry else "not run",
                (0.5, y),
                xycoords=("axes fraction", "data"),
                color="#888",
                ha="center",
                va="center",
            )
            continue
        kind, colour = ("best, or tied with it", COLOURS[0]) if entry.tied_with_best else ("measured", "#555")
        if "all labels" in entry.tags:
            kind, colour = "all training labels, ranked apart", COLOURS[2]
        axes.hlines(y, *entry.interval, colour)
        (legend[kind],) = axes.plot(entry.metrics["f1"], y, "o", color=colour, markersize=4)
        if entry.published:
            (legend["quoted"],) = axes.plot(
                entry.published.f1, y, "D", color=COLOURS[1], markersize=3.5, fillstyle="none"
            )
    axes.set_xlabel("F1, with 95 % interval")
    axes.grid(axis="x", color="#eee")
    return legend


def _mistakes(axes: Axes, board: Leaderboard, column: Column) -> dict[str, Any]:
    legend: dict[str, Any] = {}
    for y, row in enumerate(board.rows):
        left, entry = 0.0, column.entries.get(row.system)
        for colour, (kind, rate) in zip(COLOURS, entry.mistakes.items() if entry else (), strict=False):
            legend[kind] = axes.barh(y, rate, left=left, color=colour)
            left += rate
    axes.set_xlabel("mistakes per 100 gold labels")
    return legend


def _against(axes: Axes, board: Leaderboard, column: Column, axis: Axis) -> dict[str, Any]:
    from matplotlib.ticker import LogLocator, MaxNLocator

    legend: dict[str, Any] = {}
    numbers, found = colours(board), series(board, column, axis)
    for name, points in found.items():
        xs, scores, lows, highs, _ = zip(*points, strict=True)
        colour, marker = COLOURS[numbers[name] % len(COLOURS)], _MARKERS[numbers[name] % len(_MARKERS)]
        axes.vlines(xs, lows, highs, colour, alpha=0.3)
        (legend[name],) = axes.plot(xs, scores, color=colour, marker=marker, markersize=4, linewidth=1.2)
    if axis == "shots":
        axes.set_xticks(sorted({point.x for points in found.values() for point in points}))
    else:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1,)) if high / low > 20 else MaxNLocator(3))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    axes.set_xlabel(TITLES[axis])
    axes.grid(axis="y", color="#eee")
    return legend


def _caveats(board: Leaderboard, name: Name) -> str:
    """A figure travels without its table, so it carries the notes itself."""
    lines = [f"{column.name}: {column.caption}" for column in board.columns]
    lines += [f"[{number}] {note}" for number, note in enumerate(board.notes, start=1)]
    return _plain(". ".join(line.rstrip(".") for line in [*lines, *board.quoted * (name == "scores")]) + ".")


def _row_name(board: Leaderboard, row: Row) -> str:
    entries = [column.entries[row.system] for column in board.columns if row.system in column.entries]
    notes = sorted({number for entry in entries for number in entry.notes})
    return _plain(row.system) + f" {notes}" * bool(notes)


def _plain(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
