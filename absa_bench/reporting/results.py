"""The contents of `results.json`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from absa_bench.specs.published import Published

FORMAT = 1


class CellResult(BaseModel):
    dataset: str
    system: str
    seed: int
    status: Literal["ok", "failed"]
    examples: int
    axes: dict[str, Any]
    metrics: dict[str, float] | None = None
    """Percentages; None in a failed cell."""
    subtasks: dict[str, dict[str, float]] = {}
    """`extraction` ignores polarity (MATE); `classification` is of the gold aspects' polarity (MASC)."""
    published: Published | None = None
    """A paper's figures for the system that this cell reproduces: quoted, not measured."""
    predictions: str | None = None
    """The predictions file, relative to the run directory."""
    error: str | None = None
    flags: dict[str, int] = {}
    """How many predictions carry each flag, such as "unparsable"."""
    notes: list[str] = []
    learns_from: list[str] = []
    """What the system used beyond the pool and the dev split."""
    tokens: dict[str, int] = {}
    seconds: dict[str, float] = {}
    """What the cell took when it was computed, which may have been in an earlier run."""
    stored: bool = False
    """Whether the whole cell came from the store."""
    provenance: dict[str, Any] = {}


class Results(BaseModel):
    format: int = FORMAT
    name: str
    description: str | None
    profile: str | None
    created: str
    seconds: float
    versions: dict[str, str]
    machine: dict[str, Any]
    spec: dict[str, Any]
    datasets: dict[str, dict[str, Any]]
    cells: list[CellResult]
    folder: Path = Field(Path(), exclude=True)
    """The run directory."""

    @property
    def failed(self) -> list[CellResult]:
        return [cell for cell in self.cells if cell.status == "failed"]
