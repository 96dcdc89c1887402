"""CSV, TSV and xlsx files as a heading and rows, with columns known by their usual names."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any, NamedTuple

from absa_bench.datafiles.file import DataFile, Role
from absa_bench.datafiles.workbooks import sheet_names, sheet_rows
from absa_bench.errors import UsageError, choices

# Without case, spaces or punctuation. The first name of a role outranks its others.
USUAL_NAMES: dict[Role, str] = {
    "text": "text review reviews reviewtext reviewbody reviewcontent customerreview sentence rawtext comment"
    " comments content body feedback tweet",
    "id": "id reviewid sentenceid textid commentid",
    "labels": "labels annotations",
    "aspect": "aspect aspects aspectterm aspectterms term terms target targets",
    "polarity": "polarity polarities sentiment sentiments aspectpolarity aspectsentiment label",
    "opinion": "opinion opinionterm opinions",
    "category": "category aspectcategory",
    "start": "start from",
    "end": "end to",
    "image": "image imageid",
}

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADING = 30
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


class Row(NamedTuple):
    number: int
    cells: list[Any]
    """One for each heading, and any beyond them: text, or a workbook's numbers and dates."""
    fault: str | None


class _Layout(NamedTuple):
    """Where a heading was found. `source` is a sheet's name or a delimiter."""

    source: str
    number: int
    headings: list[str]
    rows_above: int


class Table:
    def __init__(self, file: DataFile) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 10_000_000))
        self.file, self._quoted, self._spaced = file, True, True
        self._layout = self._find_heading()
        self.headings, self.rows_above = self._layout.headings, self._layout.rows_above
        self.delimiter = "," if file.is_workbook else self._layout.source
        if not file.is_workbook:
            heading = next(islice(file.lines(), self._layout.number - 1, None))
            self._spaced = f"{self.delimiter} " in heading or bool(
                re.search(f'{re.escape(self.delimiter)} +"[^"{self.delimiter}\n]', file.head)
            )
            self._quoted = self.delimiter != "\t" or self._is_quoted_tsv()

    def _is_quoted_tsv(self) -> bool:
        """Programs write TSV without quoting, where one review may open a quote that a later one closes."""
        try:
            spans = sum("\t" in cell and "\n" in cell for _, cells in self._rows("\t") for cell in cells)
        except UsageError:
            return False
        lines = (line for line in islice(self.file.lines(), self._layout.number, None) if line.strip())
        return not spans or any(line.count("\t") != len(self.headings) - 1 for line in lines)

    def column(self, role: Role, suffix: str = "") -> int | None:
        """The index of the column with this role, or of the one whose name also ends in `suffix`."""
        found = find_column(self.file, self.headings, role, suffix)
        if found is None and not suffix and (named := self.file.options.columns.get(role)):
            raise UsageError(f"{self.file.path} has no column '{named}'; {choices(self.headings)}")
        return found

    def rows(self) -> Iterator[Row]:
        """Those below the heading. Blank rows are kept, except at the end."""
        width = len(self.headings)
        blanks: list[int] = []
        for number, cells in self._rows(self._layout.source):
            if number <= self._layout.number or not (cells or width == 1 or self.file.is_workbook):
                continue
            if width == 1 and not self.file.is_workbook:
                cells = [self.delimiter.join(cells)]
            extra = list(dropwhile(lambda cell: not cell_text(cell), cells[: width - 1 : -1]))[::-1]
            fault = None
            if extra and not self.file.is_workbook:
                fault = (
                    f"the row has more cells than the heading ({', '.join(extra)}); is a text not in quotes?"
                )
            if any(map(cell_text, cells)):
                yield from (Row(blank, [""] * width, None) for blank in blanks)
                yield Row(number, [*cells, *[""] * width][:width] + extra, fault)
                blanks = []
            else:
                blanks.append(number)

    def _find_heading(self) -> _Layout:
        file, options = self.file, self.file.options
        sources = sheet_names(file) if file.is_workbook else _DELIMITERS
        tops = {source: self._top(source) for source in sources}
        found = [layout for top in tops.values() if (layout := self._heading_in(top))]
        if file.is_workbook and len(found) > 1:
            raise UsageError(
                f"{file.path} has reviews on several sheets; give a `sheet`,"
                f" and {choices(each.source for each in found)}"
            )
        if found:
            return max(found, key=lambda layout: len(layout.headings))
        widest = max((layout.headings for top in tops.values() for layout in top[:1]), key=len, default=None)
        if widest is None:
            raise UsageError(f"{file.path} holds no examples")
        name = f"'{options.columns['text']}'" if "text" in options.columns else "'text' or 'review'"
        raise UsageError(
            f"{file.path} has no column headed {name}; its first row has:"
            f" {', '.join(each[:30] for each in widest[:12])}."
            f" If it is a table with a heading, {_advice('text')}"
        )

    def _top(self, source: str) -> list[_Layout]:
        """The first rows that are not blank, as far as they can be read with this delimiter."""
        top: list[_Layout] = []
        with suppress(csv.Error):
            for number, cells in islice(self._rows(source, strict=False), _ROWS_ABOVE_HEADING):
                headings = list(map(cell_text, cells))
                while self.file.is_workbook and headings and not headings[-1]:
                    headings.pop()
                top += [_Layout(source, number, headings, len(top))] * any(headings)
        return top

    def _heading_in(self, top: list[_Layout]) -> _Layout | None:
        """A title may be a usual name too, so the row that has the most of them wins."""

        def names(row: _Layout) -> int:
            return sum(bool(_matches(self.file, row.headings, role)) for role in USUAL_NAMES)

        def could_be_data(row: _Layout) -> bool:
            """A review may be a usual name as well, but then rows as full as its own stand above it."""
            above = top[: row.rows_above]
            full = [each for each in above if sum(map(bool, each.headings)) >= sum(map(bool, row.headings))]
            titled = len(row.headings) == 1 and (len(above) == 1 or row.number > len(above) + 1)
            return names(row) == 1 and bool(full) and not titled and "text" not in self.file.options.columns

        candidates = [
            row for row in top if _matches(self.file, row.headings, "text") and not could_be_data(row)
        ]
        return max(candidates, key=names, default=None)

    def _rows(self, source: str, strict: bool = True) -> Iterator[tuple[int, Sequence[Any]]]:
        if self.file.is_workbook:
            yield from enumerate(sheet_rows(self.file, source), start=1)
            return
        line = ""
        quoting: Any = csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE
        lines = (line := each for each in self.file.lines())
        reader = csv.reader(
            lines, delimiter=source, quoting=quoting, strict=strict, skipinitialspace=self._spaced
        )
        while True:
            number = reader.line_num + 1
            try:
                cells = next(reader, None)
            except csv.Error as error:
                if not strict:
                    raise
                if reader.line_num > number or line.count('"') % 2:
                    raise UsageError(
                        f"{self.file.path}:{number}: a quotation mark is not closed or not doubled ({error})"
                    ) from None
                cells = line.rstrip("\n").split(source)  # Its quotation marks are the review's own.
            if cells is None:
                return
            yield (
                number,
                [cell[1:] if cell[:1] == "'" and inert(cell[1:]) == cell else cell for cell in cells],
            )


def find_column(file: DataFile, headings: Sequence[str], role: Role, suffix: str = "") -> int | None:
    if len(found := _matches(file, headings, role, suffix)) > 1:
        names = " and ".join(f"'{headings[index]}'" for index in found)
        raise UsageError(f"{file.path}: {names} could each be the {role}; {_advice(role)}")
    return found[0] if found else None


def _matches(file: DataFile, headings: Sequence[str], role: Role, suffix: str = "") -> list[int]:
    named, usual = file.options.columns.get(role), USUAL_NAMES[role].split()
    if named and not suffix and named in headings:
        return [headings.index(named)]
    taken = {_plain(name) for other, name in file.options.columns.items() if other != role}
    # A file of predictions may have the gold labels beside them.
    own = [[mark + name for mark in ("predicted", "pred") for name in usual]] * file.predicted
    for names in [[_plain(named)]] if named else [*own, usual[:1], usual[1:]]:
        wanted = {name + suffix for name in names} - taken
        if found := [index for index, heading in enumerate(headings) if _plain(heading) in wanted]:
            return found
    return []


def cell_text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer()
    return "" if cell is None else str(int(cell) if whole else cell).strip()


def inert(cell: Any) -> Any:
    """For a CSV file: text that a spreadsheet would run as a formula gets an apostrophe before it."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with "#2" and so on after those that repeat."""
    uses: dict[str, int] = {}
    made = []
    for name in names:
        own = name
        while own in uses:
            uses[name] += 1
            own = f"{name}#{uses[name]}"
        uses[own] = 1
        made.append(own)
    return made


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold()) or heading


def _advice(role: Role) -> str:
    return f"name the column with `columns: {{{role}: NAME}}`, or on the command line `--column {role}=NAME`"
