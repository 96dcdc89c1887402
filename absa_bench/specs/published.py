"""A paper's figures, and which cells they belong to."""

import logging
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, Field

from absa_bench.components import Dataset, Options
from absa_bench.errors import unknown
from absa_bench.specs.building import validate
from absa_bench.specs.source import mistake, read_file, spec_relative
from absa_bench.specs.systems import System, as_text

log = logging.getLogger(__name__)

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
    def __init__(self, file: str, datasets: Collection[str], systems: Iterable[System]) -> None:
        """A file may cover more than this grid, so only names close to the grid's are reported."""
        document = read_file(spec_relative(file), "a mapping with `source` and `rows`")
        self._source = validate(_File, document, *document, file).source
        self._rows = [(validate(_Row, row, *row, file), row) for row in document["rows"]]
        axes = {axis for system in systems for axis, _ in system.coordinates}
        for _, row in self._rows:
            if misplaced := [axis for axis in row["only"] if axis in ("dataset", "seed")]:
                raise mistake(f"a row's `only` picks systems, so it cannot name a {misplaced[0]}", *misplaced)
            for what, names, valid in (("axis", row["only"], axes), ("dataset", row["scores"], datasets)):
                for name in names:
                    if name not in valid and get_close_matches(name, valid, cutoff=0.75):
                        log.warning("%s", mistake(unknown(what, name, valid), name))

    def of(self, dataset: Dataset, system: System) -> Published | None:
        found = [
            (row, scores, written)
            for row, written in self._rows
            if (scores := next(filter(None, map(row.scores.get, dataset.quoted_as)), None))
            and all((axis, as_text(value)) in system.coordinates for axis, value in row.only.items())
        ]
        if not found:
            return None
        (row, (precision, recall, f1), _), *others = found
        if others:
            raise mistake(f"this row and an earlier one both match '{system.name}'", *others[0][2])
        return Published(source=self._source, model=row.model, precision=precision, recall=recall, f1=f1)
