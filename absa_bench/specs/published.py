"""A paper's figures, and which cells they belong to."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from absa_bench.components import Options
from absa_bench.specs.building import validate
from absa_bench.specs.source import mistake, read_file, spec_relative
from absa_bench.specs.systems import System, as_text

_Scores = Annotated[list[Annotated[float, Field(ge=0, le=100)]], Field(min_length=3, max_length=3)]


class Published(BaseModel, frozen=True):
    source: str
    model: str | None
    precision: float
    recall: float
    f1: float


class _Row(Options):
    only: dict[str, Any] = Field(min_length=1)
    """The systems that it stands for, by the axes of `--only`."""
    model: str | None = None
    scores: dict[str, _Scores]
    """Precision, recall and F1, by dataset."""


class _File(Options):
    source: str
    rows: list[dict[str, Any]]


class Figures:
    def __init__(self, file: str) -> None:
        document = read_file(spec_relative(file))
        self._source = validate(_File, document, file).source
        self._rows = [(validate(_Row, row, *row, file), row) for row in document["rows"]]

    def of(self, dataset: str, system: System) -> Published | None:
        found = [
            (row, written)
            for row, written in self._rows
            if dataset in row.scores
            and all((axis, as_text(value)) in system.coordinates for axis, value in row.only.items())
        ]
        if not found:
            return None
        (row, _), *others = found
        if others:
            raise mistake(f"this row and an earlier one both match '{system.name}'", *others[0][1])
        precision, recall, f1 = row.scores[dataset]
        return Published(source=self._source, model=row.model, precision=precision, recall=recall, f1=f1)
