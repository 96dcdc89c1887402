"""Unlabelled reviews, a row at a time: from a table, JSON Lines, or a text file with one on each line."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from absa_bench.datafiles.file import DataFile, FileOptions, Role
from absa_bench.datafiles.records import MAX_TEXT_CHARACTERS
from absa_bench.datafiles.tables import Table, cell_text, distinct, find_column
from absa_bench.errors import UsageError
from absa_bench.examples import Example, Split

_TABLES, _FORMATS = {".csv", ".tsv", ".tab"}, ("table", "jsonl", "text")


class Review(NamedTuple):
    id: str
    text: str
    image: str | None
    columns: dict[str, Any]
    """The whole row, as the file has it."""
    fault: str | None = None


class ReviewFile:
    def __init__(self, file: DataFile) -> None:
        self.file, form = file, file.options.format or _format(file)
        if form not in _FORMATS:
            raise UsageError(f"the format of unlabelled reviews is one of: {', '.join(_FORMATS)}")
        self._is_json = form == "jsonl"
        self.table = Table(file) if form == "table" else None

    @property
    def notes(self) -> list[str]:
        """What was decided in reading it."""
        if not (self.table and (above := self.table.rows_above)):
            return list(self.file.notes)
        return [
            *self.file.notes,
            f"{self.file.path.name}: {above} row{'s' * (above > 1)} above the heading left out",
        ]

    def __iter__(self) -> Iterator[Review]:
        places: dict[tuple[str, ...], dict[Role, str | None]] = {}
        for number, (columns, fault) in enumerate(self._rows(), start=1):
            if (names := tuple(columns)) not in places:
                try:
                    places = {names: self._roles(names)}
                except UsageError as error:
                    if self.table:
                        raise
                    yield Review(str(number), "", None, columns, str(error))
                    continue
            text, id, image = (columns.get(name) if name else None for name in places[names].values())
            if not fault and places[names]["text"] is None:
                fault = f"the row has no text; its keys are: {', '.join(names[:20]) or 'none'}"
            if isinstance(text, list | dict):
                text, fault = None, "the text is not a string"
            text = text if isinstance(text, str) else cell_text(text)
            if len(text) > MAX_TEXT_CHARACTERS:
                fault = f"the text is over the limit of {MAX_TEXT_CHARACTERS:,} characters"
            yield Review(cell_text(id) or str(number), text, cell_text(image) or None, columns, fault)

    def _roles(self, names: tuple[str, ...]) -> dict[Role, str | None]:
        roles: tuple[Role, ...] = ("text", "id", "image")
        found = {
            role: self.table.column(role) if self.table else find_column(self.file, names, role)
            for role in roles
        }
        return {role: None if index is None else names[index] for role, index in found.items()}

    def _rows(self) -> Iterator[tuple[dict[str, Any], str | None]]:
        if self.table:
            names: list[str] = []
            for row in self.table.rows():
                if len(row.cells) > len(names):
                    headings = zip_longest(range(1, len(row.cells) + 1), self.table.headings)
                    names = distinct(heading or f"column {at}" for at, heading in headings)
                yield dict(zip(names, row.cells, strict=False)), row.fault
        elif self._is_json:
            yield from (_object(line) for _, line in self.file.numbered())
        else:
            name = self.file.options.columns.get("text", "text")
            yield from (({name: line.removesuffix("\n")}, None) for line in self.file.lines())


def read_texts(path: Path, options: FileOptions | None = None) -> Split:
    """Reviews without their labels."""
    examples: list[Example] = []
    empty = 0
    for review in ReviewFile(file := DataFile(path, options)):
        if review.fault:
            raise UsageError(f"{path}: row {len(examples) + empty + 1}: {review.fault}")
        examples += [Example(review.id, review.text, ())] if review.text.strip() else []
        empty += not review.text.strip()
    if not examples:
        raise UsageError(f"{path} holds no examples")
    return Split(tuple(examples), {"empty texts": empty} if empty else {}, file.notes)


def _format(file: DataFile) -> str:
    if file.is_workbook or file.path.suffix.lower() in _TABLES:
        return "table"
    if re.match(r'\[\s*[{"]', file.head) and ".json" in file.path.suffix.lower():
        raise UsageError(f"{file.path} is one JSON list; write a JSON object on each line instead")
    if re.match(r'\{\s*"', file.head) or ".json" in file.path.suffix.lower():
        return "jsonl"
    # Excel's "Unicode Text" is a table in a .txt file.
    first = file.head.partition("\n")[0]
    headings = [heading.strip('"') for heading in re.split("[\t,;|]", first)]
    if len(headings) == 1 or find_column(file, headings, "text") is None:
        return "text"
    # A review may begin "Content, but".
    sure = "\t" in first or file.options.columns or find_column(file, headings, "id") is not None
    return "table" if sure or not re.search(r"\w[,;] \w", first) else "text"


def _object(line: str) -> tuple[dict[str, Any], str | None]:
    try:
        row = json.loads(line)
    except ValueError, RecursionError:
        row = None
    return (row, None) if isinstance(row, dict) else ({"line": line}, "the line is not a JSON object")
