"""The labelled file: every column of the input, and the labels after them."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absa_bench.datafiles.jsonl import dump_rows
from absa_bench.datafiles.reviews import Review
from absa_bench.datafiles.tables import inert
from absa_bench.examples import POLARITIES

XLSX_CELL, XLSX_ROWS = 32_767, 1_048_575

_ADDED = (*POLARITIES, "labels", "flags", "error")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Rows = Iterable[tuple[Review, dict[str, Any]]]
"""Each review with its `labels`, `flags` and `error`."""


class Layout(NamedTuple):
    columns: Sequence[str]
    delimiter: str


def _json_lines(file: Path, rows: Rows, layout: Layout) -> None:
    """In the common form. An input's key that is in the way is kept as `input_` and its name."""
    with file.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        for review, result in rows:
            own = {"id": review.id, "text": review.text, **result}
            kept = {
                _free(name, own.keys() | review.columns.keys(), "input_") if name in own else name: value
                for name, value in review.columns.items()
                if not (name in ("id", "text") and str(value).strip() == own[name].strip())
            }
            if type(review.columns.get("id")) is int:
                own["id"] = review.columns["id"]
            stream.write(dump_rows([{"id": None, "text": None} | kept | own]))


def _separated(file: Path, rows: Rows, layout: Layout) -> None:
    # Excel reads UTF-8 only after a byte-order mark. Quotes stop it splitting a cell into a formula.
    with file.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, delimiter=layout.delimiter, quoting=csv.QUOTE_ALL)
        writer.writerows(map(inert, cells) for cells in _cells(rows, layout))


def _workbook(file: Path, rows: Rows, layout: Layout) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def as_cell(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= 10**15:  # A workbook's numbers have 15 digits.
            value = str(value)
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        cell = WriteOnlyCell(
            sheet, text if len(value) <= XLSX_CELL else "(too long for a workbook; write CSV)"
        )
        cell.data_type = "s"  # Never a formula.
        return cell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("labelled")
    for cells in _cells(rows, layout):
        sheet.append([*map(as_cell, cells)])
    book.save(file)


WRITERS: dict[str, Callable[[Path, Rows, Layout], None]] = {
    ".csv": _separated,
    ".tsv": _separated,
    ".xlsx": _workbook,
    ".jsonl": _json_lines,
}


def _cells(rows: Rows, layout: Layout) -> Iterator[list[Any]]:
    taken = {name.lower() for name in layout.columns}
    yield [*layout.columns, *(_free(name, taken, "predicted_") for name in _ADDED)]
    for review, result in rows:
        kept = [review.columns.get(name, "") for name in layout.columns]
        labels = result["labels"]
        yield [
            *(
                json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell
                for cell in kept
            ),
            *(
                "; ".join(label["aspect"] for label in labels if label["polarity"] == name)
                for name in POLARITIES
            ),
            "" if result["error"] else json.dumps(labels, ensure_ascii=False),
            "; ".join(result["flags"]),
            result["error"] or "",
        ]


def _free(name: str, taken: set[str], prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name
