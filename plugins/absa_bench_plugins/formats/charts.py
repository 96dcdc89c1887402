"""What F1 is plotted against, for the page and for the figures alike."""

import json
from collections import defaultdict
from typing import Literal, NamedTuple

from absa_bench import Column, Entry, Leaderboard

Axis = Literal["shots", "time", "cost"]
TITLES: dict[Axis, str] = {
    "shots": "demonstrations",
    "time": "seconds to fit and predict",
    "cost": "cost of the tokens",
}
COLOURS = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#8a63d2",
    "#8c8c8c",
    "#a6761d",
    "#b8b800",
]


class Point(NamedTuple):
    x: float
    f1: float
    low: float
    high: float
    system: str


def series(board: Leaderboard, column: Column, axis: Axis) -> dict[str, list[Point]]:
    """The points of each family of systems that differ only in their shots. Against shots, it needs two."""
    found = {}
    for name, systems in _families(board).items():
        points = [
            Point(x, entry.metrics["f1"], *entry.interval, system)
            for system in systems
            if (entry := column.entries.get(system)) and entry.interval and (x := _x(entry, axis)) is not None
        ]
        if len(points) > (axis == "shots"):
            found[name] = sorted(points)
    return found


def colours(board: Leaderboard) -> dict[str, int]:
    """A number for each family, the same in every chart."""
    return {name: number for number, name in enumerate(_families(board))}


def _families(board: Leaderboard) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for row in board.rows:
        axes = (
            next(each.entries[row.system] for each in board.columns if row.system in each.entries)
            .cells[0]
            .result.axes
        )
        others = json.dumps({axis: value for axis, value in axes.items() if axis != "shots"}, sort_keys=True)
        stem = [part for part in row.system.split(", ") if part != f"{axes.get('shots')}-shot"]
        groups[tuple(stem), others].append(row.system)
    # What follows the first comma is left out where every name that has such a part has the same.
    brief = len({stem[1:] for stem, _ in groups if stem[1:]}) == 1
    names = [", ".join(stem[: 1 if brief else None]) for stem, _ in groups]
    return {
        name if name and names.count(name) == 1 else systems[0]: systems
        for name, systems in zip(names, groups.values(), strict=True)
    }


def _x(entry: Entry, axis: Axis) -> float | None:
    """Time and cost go on a logarithmic scale, where nought has no place."""
    if axis == "shots":
        shots = entry.cells[0].result.axes.get("shots")
        return shots if isinstance(shots, int) else None
    return (entry.seconds if axis == "time" else entry.cost) or None
