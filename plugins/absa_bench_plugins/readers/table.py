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
_OF_A_REVIEW: tuple[Literal["text", "id", "image"], ...] = ("text", "id", "image")
_POLARITY_AFTER = re.compile(r"[:=(]\s*(pos|neu|neg)(itive|tral|ative)?\)?\s*([;,\n|]|\Z)", re.I)

Cells = dict[str, str]


class Spreadsheet(Reader):
    """CSV, TSV or xlsx, with a row for each label or for each review."""

    def recognises(self, file: DataFile) -> bool:
        return file.is_workbook

    def read(self, file: DataFile) -> list[Record]:
        table = Table(file)
        groups = _label_columns(table)
        own: dict[str, int] = {
            role: index for role in _OF_A_REVIEW if (index := table.column(role)) is not None
        }
        file.layout = _layout(table, [own, *groups])
        records = [Record(0, None, None, left_out=["rows above the heading"] * table.rows_above)]
        blanks = set()
        for record, is_blank in _rows(table, own, groups):
            records.append(record)
            blanks |= {record.place} if is_blank else set()
        if file.options.blank == "unlabelled":
            records = [
                replace(each, labels=None, left_out=["unlabelled rows"]) if each.place in blanks else each
                for each in records
            ]
        elif not file.options.blank and len(blanks) > max(20, (rows := len(records) - 1) / 2):
            raise UsageError(
                f"{file.path}: {len(blanks)} of {rows} rows have no label. Say whether they"
                " are yet to be labelled (`blank: unlabelled`) or have nothing to label (`blank: no aspect`)"
            )
        # Ids that repeat are those of reviews. Others may only count the rows, if each row is one label.
        repeated = any(count > 1 for count in Counter(each.id for each in records if each.id).values())
        by_label = len(groups) == 1 and "polarity" in groups[0]
        lists = {each.place for each in records if len(each.labels or ()) > 1 or not by_label}
        return with_distinct_ids(
            merged(records, lambda each: each.id if repeated else each.place if each.place in lists else None)
        )


def _layout(table: Table, groups: list[dict[str, int]]) -> str:
    roles = {index: role for group in groups for role, index in group.items()}
    used = ", ".join(f"{role} from '{table.headings[index]}'" for index, role in roles.items())
    unused = [f"'{name}'" for index, name in enumerate(table.headings) if name and index not in roles]
    return used + f"; not used: {', '.join(unused[:20])}" * bool(unused)


def _label_columns(table: Table) -> list[dict[str, int]]:
    """A column that lists all the labels, or the columns of one label, or those numbered for several."""
    named, listed = table.file.options.columns, table.column("labels")
    if listed is not None and "labels" in named:
        return [{"aspect": listed}]
    groups = _groups(table)
    if listed is None or "aspect" in named or not groups:
        if not (groups := groups or [{"aspect": index} for index in [listed] if index is not None]):
            raise UsageError(
                f"{table.file.path} has no column of aspects among: {', '.join(table.headings[:20])}."
                " Name it with `columns: {aspect: NAME}`, or on the command line `--column aspect=NAME`"
            )
        return groups
    aspect = groups[0]["aspect"]
    # `predict` puts its `labels` before `flags`, and keeps any gold columns.
    ours = "".join(table.headings[listed + 1 : listed + 2]).endswith("flags")
    if table.file.predicted and (ours or _is_predicted(table, listed) or _is_predicted(table, aspect)):
        return groups if _is_predicted(table, aspect) and not ours else [{"aspect": listed}]
    lists, aspects = ({cell_text(row.cells[at]) for row in table.rows()} - {""} for at in (listed, aspect))
    if not (lists and aspects):
        return [{"aspect": listed}] if lists else groups
    if "polarity" not in groups[0] and all(re.fullmatch(r"[-+]?[\w.]+", each) for each in lists):
        return [groups[0] | {"polarity": listed}]
    raise UsageError(
        f"{table.file.path}: '{table.headings[listed]}' and '{table.headings[aspect]}' could each hold the"
        " labels; name one with `columns: {labels: NAME}` or `{aspect: NAME}`, or with `--column`"
    )


def _is_predicted(table: Table, index: int) -> bool:
    return table.headings[index].lower().startswith("pred")


def _groups(table: Table) -> list[dict[str, int]]:
    numbers = sorted(
        {found[0] for heading in table.headings if (found := re.search(r"\d+$", heading))}, key=int
    )
    groups = [
        {part: index for part in get_args(Part) if (index := table.column(part, suffix)) is not None}
        for suffix in ["", *numbers]
    ]
    for group in (groups := [group for group in groups if "aspect" in group]):
        if not {"start", "end"} <= group.keys():  # A lone `from` is a sender.
            group.pop("start", None)
            group.pop("end", None)
        if table.file.predicted and _is_predicted(
            table, group["aspect"]
        ):  # The other columns are the gold's.
            for part in [part for part, index in group.items() if not _is_predicted(table, index)]:
                del group[part]
    return groups


def _rows(table: Table, own: dict[str, int], groups: list[dict[str, int]]) -> Iterator[tuple[Record, bool]]:
    """Each row's record, and whether its label cells are all blank."""
    above = Record(0, None, ())
    for row in table.rows():
        cells = list(map(cell_text, row.cells))
        text, id, image = (cells[own[role]] or None if role in own else None for role in _OF_A_REVIEW)
        place: int | str = row.number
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
                text, id, image, place = above.text, above.id, above.image, above.place
            elif text and any(label.start is not None for label in labels):  # Offsets count leading spaces.
                text = str(row.cells[own["text"]]).rstrip()
            id = id or (above.id if text == above.text else None)
        if not text:
            yield Record(row.number, None, None, left_out=["rows without a text"]), False
            continue
        above = Record(place, text, labels, id, image)
        yield above, not any(each["aspect"] or each.get("polarity") for each in found)


def _labels(cells: Cells, text: str) -> list[Label]:
    aspect, polarity = cells["aspect"], cells.get("polarity")
    if aspect.lower() in _NOTHING and (polarity or "").lower() in _NOTHING:
        return []
    # Beside a cell of pairs, a column of polarities is of the whole review.
    if polarity is None or (
        _POLARITY_AFTER.search(aspect) and text_identity(aspect) not in text_identity(text)
    ):
        return _listed(aspect, text)
    filled = {part: cell for part, cell in cells.items() if cell or part == "aspect"}
    if polarity.startswith("["):
        return _zipped(
            {part: [*map(str, literal(cell))] if cell[:1] == "[" else [cell] for part, cell in filled.items()}
        )
    if separator := next((each for each in _SEPARATORS if each in polarity), None):
        return _zipped({part: cell.rstrip(separator).split(separator) for part, cell in filled.items()})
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


def _zipped(lists: dict[str, list[str]]) -> list[Label]:
    """One opinion or category may serve all the labels."""
    count = len(lists["polarity"])
    for part, values in lists.items():
        if len(values) != count and not (len(values) == 1 and part in ("opinion", "category")):
            raise ValueError(f"the row has {count} polarities, and {len(values)} of `{part}`")
    rows = ({part: values[at % len(values)].strip() for part, values in lists.items()} for at in range(count))
    return [LabelRow.model_validate(row).label for row in rows]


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
