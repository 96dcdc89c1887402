"""The JSON Lines form that examples and predictions share."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from absa_bench.errors import UsageError, unknown
from absa_bench.examples import POLARITIES, Example, Label, Split, text_identity

MAX_FILE_BYTES = 500_000_000
MAX_TEXT_CHARACTERS = 100_000
MAX_LABELS = 1_000

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_POLARITY_SPELLINGS = {spelling: name for name in POLARITIES for spelling in (name, name[:3])}
_LABEL_FIELDS = [field.name for field in fields(Label)]


class _LabelRow(BaseModel):
    aspect: str
    polarity: str
    start: int | None = Field(None, ge=0)
    end: int | None = Field(None, ge=0)
    opinion: str | None = None
    category: str | None = None


class _Row(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    text: str = Field(max_length=MAX_TEXT_CHARACTERS)
    labels: list[_LabelRow] = Field(max_length=MAX_LABELS)
    image: str | None = None
    gold: object = None
    flags: object = None

    @property
    def is_prediction(self) -> bool:
        """A row that a run wrote, whose labels are whatever a model said."""
        return isinstance(self.gold, list) and isinstance(self.flags, list)


class _Text(BaseModel, coerce_numbers_to_str=True):
    text: str = Field(max_length=MAX_TEXT_CHARACTERS)


def read_examples(path: Path, encoding: str | None = None) -> Split:
    """Read a JSON Lines file of labelled examples. A row with no id takes its line number."""
    left_out: Counter[str] = Counter()
    lines_by_id: dict[str, int] = {}

    def example_in(line: str, number: int) -> Example:
        example = _example(_Row.model_validate_json(line), number, left_out)
        if (first := lines_by_id.setdefault(example.id, number)) != number:
            raise ValueError(f"the id '{example.id}' is also on line {first}")
        return example

    return Split(_read_lines(path, encoding, example_in), dict(left_out))


def read_texts(path: Path, encoding: str | None = None) -> Split:
    """Read only the `text` of each row of a JSON Lines file."""
    rows = _read_lines(
        path, encoding, lambda line, n: Example(str(n), _Text.model_validate_json(line).text, ())
    )
    kept = tuple(row for row in rows if row.text.strip())
    return Split(kept, {"empty texts": len(rows) - len(kept)} if len(kept) < len(rows) else {})


def read_rows(path: Path, row_type: type[M]) -> tuple[M, ...]:
    """Read a JSON Lines file of a plugin's own rows, with the limits and the messages of the others."""
    return _read_lines(path, None, lambda line, _: row_type.model_validate_json(line))


def _read_lines(path: Path, encoding: str | None, read: Callable[[str, int], T]) -> tuple[T, ...]:
    examples = []
    for number, line in enumerate(re.split(r"\r\n?|\n", _read_text(path, encoding)), start=1):
        try:
            examples += [read(line, number)] if line.strip() else []
        except ValueError as error:
            raise UsageError(f"{path}:{number}: {_describe(error)}") from None
    if not examples:
        raise UsageError(f"{path} holds no examples")
    return tuple(examples)


def label_rows(labels: Iterable[Label]) -> list[dict[str, Any]]:
    return [
        {name: value for name in _LABEL_FIELDS if (value := getattr(label, name)) is not None}
        for label in labels
    ]


def example_row(example: Example) -> dict[str, Any]:
    row = {"id": example.id, "text": example.text, "labels": label_rows(example.labels)}
    return row if example.image is None else row | {"image": example.image}


def dump_rows(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
        content = path.read_bytes()
        return content.decode(encoding or json.detect_encoding(content))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except LookupError:
        raise UsageError(f"unknown encoding '{encoding}' for {path}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}:{line}: not {error.encoding} text. Save the file as UTF-8, or name its `encoding`"
            " (cp1252 for Western European Windows)"
        ) from None


def _example(row: _Row, number: int, left_out: Counter[str]) -> Example:
    if not row.text.strip() and row.image is None:
        raise ValueError("the text is empty")
    labels = []
    for label in row.labels:
        try:
            labels.append(_label(label, row.text))
        except ValueError:
            if not row.is_prediction:
                raise
            left_out["malformed predicted labels"] += 1
    return Example(row.id or str(number), row.text, tuple(labels), row.image)


def _label(row: _LabelRow, text: str) -> Label:
    aspect, polarity = row.aspect.strip(), _POLARITY_SPELLINGS.get(row.polarity.strip().lower())
    if not aspect:
        raise ValueError("an aspect is empty")
    if polarity is None:
        raise ValueError(unknown("polarity", row.polarity, POLARITIES))
    if (row.start is None) != (row.end is None):
        raise ValueError(f"'{aspect}' needs both start and end, or neither")
    if row.start is not None and text_identity(span := text[row.start : row.end]) != text_identity(aspect):
        raise ValueError(f"characters {row.start} to {row.end} are '{span[:60]}', not the aspect '{aspect}'")
    return Label(aspect, polarity, row.start, row.end, row.opinion, row.category)


def _describe(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    if not place:
        cause = first["msg"].replace("line 1 column", "column")
        return f'{cause}. Each line must be one JSON object: {{"text": ..., "labels": [...]}}'
    if first["type"] == "missing":
        return f"'{place}' is missing; the keys there are: {', '.join(first['input']) or 'none'}"
    return f"{place}: {first['msg']}"
