"""The table that Markdown and LaTeX both print, written through a few words of either language."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from pydantic import Field

from absa_bench import Column, Entry, Format, Leaderboard, Row

Metric = Literal["precision", "recall", "f1", "mate", "masc"]


class PrintedTable(Format):
    metrics: list[Metric] = Field(["f1"], min_length=1)
    """The columns of each dataset. mate and masc are the subtasks, where a system is scored on both."""
    intervals: bool = True
    """Follow each F1 with its 95 % interval."""
    quoted: bool = True
    """Add the published F1, where there is one."""

    @abstractmethod
    def text(self, plain: str) -> str:
        """Escaped, and on one line."""

    @abstractmethod
    def styled(self, markup: str, style: Literal["best", "second", "raised", "small", "quoted"]) -> str: ...

    def headings(self, board: Leaderboard, column: Column) -> dict[str, str]:
        shown = {name: heading for name, heading in board.headings.items() if name in self.metrics}
        quotes = self.quoted and any(entry.published for entry in column.entries.values())
        return (shown or {"f1": "F1"}) | ({"quoted": "quoted"} if quotes else {})

    def column_name(self, column: Column) -> str:
        return self.text(column.name + " (partial)" * column.is_partial)

    def sections(self, board: Leaderboard) -> Iterator[tuple[str, list[list[str]]]]:
        """Each section's name and the cells of its rows."""
        headings = [self.headings(board, column) for column in board.columns]
        for section, rows in groupby(board.rows, lambda row: row.section):
            yield self.text(section), [self._cells(row, board.columns, headings) for row in rows]

    def legend(self, board: Leaderboard) -> str:
        entries = [entry for column in board.columns for entry in column.entries.values()]
        sentences = ["Micro scores by exact match, in percent."]
        if self.intervals and "f1" in self.metrics:
            sentences.append("Brackets hold 95 % intervals.")
        if "f1" in self.metrics and any(entry.ranks for entry in entries):
            sentences.append(
                "The best F1 is bold and the second underlined. † marks systems that are tied with the best,"
                " and * a best that beats every other (paired tests, Holm-corrected, 5 %)."
            )
        sentences += [f"{column.name}: {column.caption}." for column in board.columns]
        return self.text(" ".join([*sentences, *board.quoted * self.quoted, *board.warnings]))

    def _cells(self, row: Row, columns: list[Column], headings: list[dict[str, str]]) -> list[str]:
        cells = [self.text(row.label) + self._caveats(row.tags, row.notes)]
        for column, own in zip(columns, headings, strict=True):
            entry = column.entries.get(row.system)
            scores = [self._score(entry, name) if entry else "" for name in own]
            last = len(own) - 1 - ("quoted" in own)
            if entry is None:
                scores[last] = self.text("–")
            elif not column.is_mean:
                tags = [tag for tag in entry.tags if tag not in row.tags or tag.startswith("failed")]
                scores[last] += self._caveats(tags, [note for note in entry.notes if note not in row.notes])
            cells += scores
        return cells

    def _score(self, entry: Entry, name: str) -> str:
        if name == "quoted":
            return self.styled(f"{entry.published.f1:.2f}", "quoted") if entry.published else ""
        if name not in entry.metrics:
            return ""
        score = f"{entry.metrics[name]:.1f}"
        if name != "f1":
            return score
        if entry.place in (1, 2):
            score = self.styled(score, "best" if entry.place == 1 else "second")
        if entry.tied_with_best:
            score += self.styled(self.text("*" if entry.is_clear_winner else "†"), "raised")
        interval = self.intervals and entry.interval
        return (
            score
            + self.text(entry.spread)
            + (self._aside("[{:.1f}, {:.1f}]".format(*interval)) if interval else "")
        )

    def _caveats(self, tags: list[str], notes: list[int]) -> str:
        raised = self.styled(",".join(map(str, notes)), "raised") if notes else ""
        return (self._aside(f"({', '.join(tags)})") if tags else " " * bool(notes)) + raised

    def _aside(self, plain: str) -> str:
        return " " + self.styled(self.text(plain), "small")
