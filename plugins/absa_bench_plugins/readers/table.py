import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, get_args

from absa_bench import IMPLICIT, DataFile, Label, Reader, Record, Table, UsageError, cell_text, text_identity
from absa_bench_plugins.readers.json_forms import LabelRow
from absa_bench_plugins.readers.shared import literal, merged, with_distinct_ids
from absa_bench_plugins.readers.tuples import from_tuple

Part = Literal["aspect", "polarity", "opinion", "category", "start", "end"]

_NOTHING = {"", "none", "no aspect", "noaspectterm", "n/a", "na", "nan", "-", "–"}
_PAIR = re.compile(
    r"\s*(?P<aspect>[^;\n|]{1,200}?)\s*(?:[:=]\s*(?P<bare>[-+]?\w+)|\((?P<bracketed>[-+]?\w+)\))\s*(?:[;,\n|]|\Z)"
)
_SEPARATORS = ";\n|,"

Cells = dict[str, str]


class Spreadsheet(Reader):
    """CSV, TSV or xlsx, with a row for each label or for each review."""

    def recognises(self, file: DataFile) -> bool:
        return file.is_workbook

    def read(self, file: DataFile) -> list[Record]:
        table = Table(file)
        groups = _label_columns(table)
        records, blanks = [], set()
        for record, is_blank in _rows(table, groups):
            records.append(record)
            blanks |= {record.place} if is_blank else set()
        if file.options.blank == "unlabelled":
            records = [
                replace(each, labels=None, left_out=["unlabelled rows"]) if each.place in blanks else each
                for each in records
            ]
        elif not file.options.blank and len(blanks) > max(20, len(records) / 2):
            raise UsageError(
                f"{file.path}: {len(blanks)} of {len(records)} rows have no label. Say whether they"
                " are yet to be labelled (`blank: unlabelled`) or have nothing to label (`blank: no aspect`)"
            )
        if all(len(record.labels or ()) <= 1 for record in records):
            # Ids that repeat are those of reviews. Others may only count the rows.
            shared = Counter(record.id for record in records if record.id).most_common(1)
            records = merged(records, lambda record: record.id if shared and shared[0][1] > 1 else None)
        return with_distinct_ids(records)


def _label_columns(table: Table) -> list[dict[str, int]]:
    """A column that lists all the labels, or the columns of one label, or those numbered for several."""
    if (listed := table.column("labels")) is not None and "aspect" not in table.file.options.columns:
        return [{"aspect": listed}]
    numbers = sorted(
        {found[0] for heading in table.headings if (found := re.search(r"\d+$", heading))}, key=int
    )
    groups = [
        {part: index for part in get_args(Part) if (index := table.column(part, suffix)) is not None}
        for suffix in ["", *numbers]
    ]
    if not (groups := [group for group in groups if "aspect" in group]):
        raise UsageError(
            f"{table.file.path} has no column of aspects among: {', '.join(table.headings[:20])}."
            " Name it with `columns: {aspect: NAME}`, or on the command line `--column aspect=NAME`"
        )
    return groups


def _rows(table: Table, groups: list[dict[str, int]]) -> Iterator[tuple[Record, bool]]:
    """Each row's record, and whether its label cells are all blank."""
    own = [table.column(role) for role in ("text", "id", "image")]
    above = Record(0, None, ())
    for row in table.rows():
        cells = list(map(cell_text, row.cells))
        text, id, image = (None if index is None else cells[index] or None for index in own)
        found = [{part: cells[index] for part, index in group.items()} for group in groups]
        with table.file.at(row.number):
            if row.fault:
                raise ValueError(row.fault)
            if cells == table.headings or not any(cells):
                continue
            labels = [label for each in found for label in _labels(each, text or above.text or "")]
            if labels and not text:  # The review is written once, on the first of its rows.
                fits = all(
                    each.aspect == IMPLICIT or text_identity(each.aspect) in text_identity(above.text or "")
                    for each in labels
                )
                if not (above.text and id in (None, above.id) and (id or fits)):
                    raise ValueError("the row has a label but no text")
                text, id, image = above.text, above.id, above.image
        if not text:
            yield Record(row.number, None, None, left_out=["rows without a text"]), False
            continue
        above = Record(row.number, text, labels, id, image)
        yield above, not any(each["aspect"] or each.get("polarity") for each in found)


def _labels(cells: Cells, text: str) -> list[Label]:
    aspect, polarity = cells["aspect"], cells.get("polarity")
    if aspect.lower() in _NOTHING and (polarity or "").lower() in _NOTHING:
        return []
    if polarity is None:
        return _listed(aspect, text)
    if polarity.startswith("["):
        return _zipped(*([str(each) for each in literal(cell)] for cell in (aspect, polarity)))
    if separator := next((each for each in _SEPARATORS if each in polarity), None):
        return _zipped(aspect.rstrip(separator).split(separator), polarity.rstrip(separator).split(separator))
    given = {part: value for part, value in cells.items() if value} | {
        "polarity": re.sub(r"\.0$", "", polarity)
    }
    if aspect.lower() in _NOTHING:
        given["aspect"] = IMPLICIT
    elif ";" in aspect and text_identity(aspect) not in text_identity(
        text
    ):  # Several aspects share the polarity.
        return [Label(each, polarity) for each in aspect.split(";") if each.strip()]
    return [LabelRow.model_validate(given).label]


def _zipped(aspects: list[str], polarities: list[str]) -> list[Label]:
    if len(aspects) != len(polarities):
        raise ValueError(f"the row has {len(aspects)} aspects and {len(polarities)} polarities")
    return list(map(Label, aspects, polarities))


def _listed(cell: str, text: str) -> list[Label]:
    """All of a review's labels in one cell."""
    if cell.startswith("["):
        labels = [
            LabelRow.model_validate(each).label if isinstance(each, dict) else from_tuple(each, text)
            for each in literal(cell)
        ]
        return [label for label in labels if label.aspect != "noaspectterm"]
    labels, at = [], 0
    while at < len(cell):
        if not (pair := _PAIR.match(cell, at)):
            raise ValueError(
                f"'{cell[at : at + 60].strip()}' has no polarity. Add a column of those, name it with"
                " `columns: {polarity: NAME}`, or write `soup: positive; staff: negative`"
            )
        labels.append(Label(pair["aspect"], pair["bare"] or pair["bracketed"]))
        at = pair.end()
    return labels
