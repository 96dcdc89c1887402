"""The leaderboard: what the terminal and every format show. Scores are percentages."""

from dataclasses import dataclass, field
from typing import NamedTuple

from absa_bench.reporting.results import Results
from absa_bench.reporting.saved import SavedCell
from absa_bench.specs.published import Published


@dataclass
class Entry:
    """One system in one column, as the mean of its cells. If any of them failed, it has no scores."""

    cells: list[SavedCell]
    published: Published | None
    notes: list[int]
    """Numbers of the leaderboard's `notes`, from 1."""
    tags: list[str]
    """Its caveats in a word or two, such as "stand-in" or "1 of 3 seeds"."""
    metrics: dict[str, float] = field(default_factory=dict)
    """precision, recall and f1; `mate` and `masc` where some system is scored on both subtasks."""
    interval: tuple[float, float] | None = None
    """95 %, of the F1."""
    spreads: dict[str, float] = field(default_factory=dict)
    """The F1's standard deviation over "seeds" and over "pool draws", where there are several."""
    ranks: tuple[int, int] | None = None
    """The best and the worst rank that the tests leave possible. None without a rival."""
    place: int | None = None
    """By the F1 as it is shown, to one decimal; equal scores share a place."""
    tied_with_best: bool = False
    flags: dict[str, int] = field(default_factory=dict)
    mistakes: dict[str, float] = field(default_factory=dict)
    """Of each kind, for 100 gold labels."""
    picks: dict[str, float] = field(default_factory=dict)
    seconds: float | None = None
    cost: float | None = None

    @property
    def rank(self) -> str:
        return "–".join(map(str, dict.fromkeys(self.ranks or ())))

    @property
    def spread(self) -> str:
        """To follow the F1: its standard deviation over pool draws, or else over seeds."""
        deviation = self.spreads.get("pool draws", self.spreads.get("seeds"))
        return "" if deviation is None else f" ± {deviation:.1f}"

    @property
    def is_clear_winner(self) -> bool:
        return self.ranks == (1, 1)


class Comparison(NamedTuple):
    difference: float
    p: float
    p_holm: float
    """Corrected for all the pairs of the column."""


@dataclass
class Column:
    """Systems with the same data, limit and scoring rule; or the mean of such columns."""

    name: str
    caption: str
    entries: dict[str, Entry]
    """By system."""
    is_partial: bool = False
    """Whether a limit cut the test split."""
    is_mean: bool = False
    tested: list[str] = field(default_factory=list)
    """The systems that have scores, in the order of the two matrices."""
    p: list[list[float]] = field(default_factory=list)
    p_holm: list[list[float]] = field(default_factory=list)

    def compare(self, system: str, other: str) -> Comparison:
        row, column = self.tested.index(system), self.tested.index(other)
        difference = self.entries[system].metrics["f1"] - self.entries[other].metrics["f1"]
        return Comparison(difference, self.p[row][column], self.p_holm[row][column])


@dataclass(frozen=True)
class Row:
    system: str
    label: str
    """Its name, less what its `section` says."""
    section: str
    """What it shares with its neighbours, such as the shots and the LLM; or nothing."""
    notes: list[int]
    tags: list[str]
    """This and `notes` hold what all of its entries have."""


@dataclass(frozen=True)
class Leaderboard:
    title: str
    description: str | None
    rows: list[Row]
    columns: list[Column]
    notes: list[str]
    quoted: list[str]
    """Where the published figures are from."""
    warnings: list[str]
    runs: list[Results]

    @property
    def headings(self) -> dict[str, str]:
        """Of the metrics that some entry has."""
        known = {"precision": "P", "recall": "R", "f1": "F1", "mate": "MATE F1", "masc": "MASC acc."}
        present = {
            name for column in self.columns for entry in column.entries.values() for name in entry.metrics
        }
        return {name: known[name] for name in known if name in {"precision", "recall", "f1", *present}}
