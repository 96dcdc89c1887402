"""The JSON Lines form that examples and predictions share."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from absa_bench.datafiles.file import DataFile, describe
from absa_bench.errors import UsageError
from absa_bench.examples import Example, Label

_LABEL_FIELDS = [field.name for field in fields(Label)]


def read_rows[M: BaseModel](path: Path, row_type: type[M]) -> tuple[M, ...]:
    """Read a JSON Lines file of a plugin's own rows, with the limits and the messages of the others."""
    if not (rows := tuple(row for _, row in json_lines(DataFile(path), row_type))):
        raise UsageError(f"{path} holds no examples")
    return rows


def json_lines[M: BaseModel](file: DataFile, row_type: type[M]) -> Iterator[tuple[int, M]]:
    for number, line in file.numbered():
        try:
            row = row_type.model_validate_json(line)
        except ValidationError as error:
            advice = "" if error.errors()[0]["loc"] else ". Each line must be one JSON object"
            raise UsageError(f"{file.path}:{number}: {describe(error)}{advice}") from None
        yield number, row


def label_rows(labels: Iterable[Label]) -> list[dict[str, Any]]:
    return [
        {name: value for name in _LABEL_FIELDS if (value := getattr(label, name)) is not None}
        for label in labels
    ]


def example_row(example: Example) -> dict[str, Any]:
    row = {"id": example.id, "text": example.text, "labels": label_rows(example.labels)}
    return row if example.image is None else row | {"image": example.image}


def dump_rows(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)
